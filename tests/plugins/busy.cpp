// Keeps a processor busy in one function, for a profiler or debugger to find.
#include "answer.hpp"

[[gnu::noinline]] std::int64_t burn_cycles() {
  volatile std::int64_t sum = 0;
  for (int i = 0; i < 20'000'000; ++i) sum = sum + i;
  return sum;
}
ANSWER(burn_cycles, "busy");
