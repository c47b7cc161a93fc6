// oneTBB: sums in a parallel loop
// conda: tbb-devel
// flags: -ltbb
// answer: 499500

#include <tbb/parallel_for.h>

#include "probe.h"

const char* probe() {
  std::atomic<long> sum = 0;
  tbb::parallel_for(0, 1000, [&](int i) { sum += i; });
  return answer("%ld", sum.load());
}
