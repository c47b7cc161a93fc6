// GSL: evaluates a Bessel function
// debian: libgsl-dev
// pkg-config: gsl
// answer: -0.177597

#include <gsl/gsl_sf_bessel.h>

#include "probe.h"

const char* probe(void) { return answer("%g", gsl_sf_bessel_J0(5)); }
