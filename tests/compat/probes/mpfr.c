// MPFR: computes pi
// debian: libmpfr-dev
// flags: -lmpfr
// answer: 3.1415926535897932384626434

#include <mpfr.h>

#include "probe.h"

const char* probe(void) {
  mpfr_t pi;
  mpfr_init2(pi, 200);
  mpfr_const_pi(pi, MPFR_RNDN);
  static char text[99];
  mpfr_snprintf(text, sizeof text, "%.25Rf", pi);
  return text;
}
