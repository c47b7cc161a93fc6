// PROJ: projects a point with its database
// conda: proj
// flags: -lproj
// answer: 500000 0

#include <proj.h>

#include "probe.h"

const char* probe(void) {
  PJ* projection = proj_create_crs_to_crs(NULL, "EPSG:4326", "EPSG:32633", NULL);
  REQUIRE(projection != NULL);
  const PJ_COORD point = proj_trans(projection, PJ_FWD, proj_coord(0, 15, 0, 0));
  return answer("%.0f %.0f", point.xy.x, point.xy.y);
}
