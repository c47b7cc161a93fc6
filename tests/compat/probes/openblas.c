// OpenBLAS: multiplies matrices on its threads
// conda: libopenblas
// flags: -l:libopenblas.so.0
// answer: 1200

#include "probe.h"

void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*,
            const double*, const int*, const double*, const int*, const double*, double*,
            const int*);

const char* probe(void) {
  enum { N = 300 };
  static double a[N * N], c[N * N];
  for (int i = 0; i < N * N; ++i) a[i] = 2;
  const int n = N;
  const double one = 1, zero = 0;
  dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, c, &n);
  return answer("%g", c[N * N - 1]);
}
