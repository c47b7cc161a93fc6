// netCDF: writes a variable, and reads it
// conda: libnetcdf
// flags: -lnetcdf
// answer: 42

#include <netcdf.h>

#include "probe.h"

const char* probe(void) {
  int file, variable, value;
  const char* path = answer("%s/a.nc", new_folder());
  REQUIRE(nc_create(path, NC_NETCDF4, &file) == NC_NOERR);
  nc_def_var(file, "n", NC_INT, 0, NULL, &variable);
  nc_put_var_int(file, variable, (int[]){42});
  nc_close(file);
  REQUIRE(nc_open(path, NC_NOWRITE, &file) == NC_NOERR);
  REQUIRE(nc_get_var_int(file, variable, &value) == NC_NOERR);
  return answer("%d", value);
}
