#include "exercise.hpp"

std::string work_with_library() {
  long sum = 0;
  int threads = 0;
#pragma omp parallel num_threads(3) reduction(+ : sum, threads)
  {
    ++threads;
#pragma omp for
    for (long i = 0; i < 1'000'000; ++i) sum += i;
  }
  EXPECT(sum == 499'999'500'000 && threads == 3);
  return std::to_string(_OPENMP);
}
