// LAPACK: solves equations
// debian: liblapacke-dev
// flags: -llapacke
// answer: 1 2

#include <lapacke.h>

#include "probe.h"

const char* probe(void) {
  double a[] = {2, 1, 1, 3}, b[] = {4, 7};
  int pivots[2];
  REQUIRE(LAPACKE_dgesv(LAPACK_ROW_MAJOR, 2, 1, a, 2, pivots, b, 1) == 0);
  return answer("%g %g", b[0], b[1]);
}
