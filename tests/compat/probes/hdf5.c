// HDF5: writes a data set, and reads it
// conda: hdf5
// flags: -lhdf5_hl -lhdf5
// answer: 1 2 3

#include <hdf5_hl.h>

#include "probe.h"

const char* probe(void) {
  const hid_t file =
      H5Fcreate(answer("%s/a.h5", new_folder()), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
  REQUIRE(H5LTmake_dataset_int(file, "n", 1, (hsize_t[]){3}, (int[]){1, 2, 3}) >= 0);
  int values[3];
  REQUIRE(H5LTread_dataset_int(file, "n", values) >= 0);
  H5Fclose(file);
  return answer("%d %d %d", values[0], values[1], values[2]);
}
