// Times about one call a millisecond of a task, less what the call spends in its emits. The other
// calls cost one decrement.
#pragma once

#include <array>

#include "daemon/engine/doorbell.hpp"
#include "daemon/engine/tally.hpp"

namespace bulkhead::engine {

struct Timings {
  /// The first ends at 100 ns, each further one at ten times that, and the last never.
  static constexpr std::size_t bucket_count = 10;

  std::array<std::uint64_t, bucket_count> samples{};
  std::uint64_t sampled_nanoseconds = 0;
  std::uint64_t busy_nanoseconds = 0;  ///< an estimate for all calls
};

class Stopwatch {
 public:
  /// Counts a call. If this is true, put `start` and `stop` around it.
  bool is_due() { return --countdown_ == 0; }
  void start();
  void stop();
  [[nodiscard]] bool is_running() const { return running_; }
  /// The time between these two is not the task's own.
  void pause();
  void resume();

  /// Makes the next call due, unless one was timed since then.
  void hurry_unless_since(Clock::time_point time) {
    if (last_ >= time) return;
    stride_ -= countdown_ - 1;
    countdown_ = 1;
  }

  /// Any thread may call it.
  void add_to(Timings& total) const;

 private:
  std::uint32_t countdown_ = 1;
  std::uint32_t stride_ = 1;  ///< how many calls the next sample stands for
  bool running_ = false;
  Clock::time_point since_;
  Clock::duration own_{};
  Clock::time_point last_;
  std::array<Tally, Timings::bucket_count> samples_;
  Tally sampled_;
  Tally busy_;
};

}  // namespace bulkhead::engine
