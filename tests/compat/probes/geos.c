// GEOS: intersects two polygons
// conda: geos
// flags: -lgeos_c
// answer: 1

#include <geos_c.h>

#include "probe.h"

const char* probe(void) {
  initGEOS(NULL, NULL);
  GEOSGeometry* a = GEOSGeomFromWKT("POLYGON((0 0, 2 0, 2 2, 0 2, 0 0))");
  GEOSGeometry* b = GEOSGeomFromWKT("POLYGON((1 1, 3 1, 3 3, 1 3, 1 1))");
  double area = 0;
  GEOSArea(GEOSIntersection(a, b), &area);
  return answer("%g", area);
}
