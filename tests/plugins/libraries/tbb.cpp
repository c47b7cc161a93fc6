#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <oneapi/tbb/version.h>

#include "exercise.hpp"

std::string work_with_library() {
  const auto add_range = [](const tbb::blocked_range<long>& range, long sum) {
    for (long i = range.begin(); i != range.end(); ++i) sum += i;
    return sum;
  };
  EXPECT(tbb::parallel_reduce(tbb::blocked_range<long>(0, 1'000'000, 100), 0L, add_range,
                              std::plus<>()) == 499'999'500'000);
  return TBB_runtime_version();
}
