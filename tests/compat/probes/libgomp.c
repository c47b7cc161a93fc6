// GNU OpenMP: sums in a parallel loop
// debian: libgomp1
// flags: -fopenmp
// answer: 499500

#include "probe.h"

const char* probe(void) {
  long sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(4)
  for (int i = 0; i < 1000; ++i) sum += i;
  return answer("%ld", sum);
}
