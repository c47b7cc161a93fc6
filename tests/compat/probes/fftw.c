// FFTW: transforms a signal
// debian: libfftw3-dev
// flags: -lfftw3
// answer: 10 -2

#include <fftw3.h>

#include "probe.h"

const char* probe(void) {
  double signal[] = {1, 2, 3, 4};
  fftw_complex spectrum[3];
  fftw_execute(fftw_plan_dft_r2c_1d(4, signal, spectrum, FFTW_ESTIMATE));
  return answer("%g %g", spectrum[0][0], spectrum[2][0]);
}
