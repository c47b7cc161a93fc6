// Intel MKL: multiplies matrices on its threads
// conda: mkl mkl-include
// flags: -lmkl_rt
// answer: 1200

#include <mkl_cblas.h>

#include "probe.h"

const char* probe(void) {
  enum { N = 300 };
  static double a[N * N], c[N * N];
  for (int i = 0; i < N * N; ++i) a[i] = 2;
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, a, N, a, N, 0, c, N);
  return answer("%g", c[N * N - 1]);
}
