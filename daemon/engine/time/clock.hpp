// The engine reads the time and waits only through a Clock. A test gives it a simulated one, which
// jumps ahead whenever every thread of the engine waits.
#pragma once

#include <algorithm>

#include "daemon/engine/time/doorbell.hpp"

namespace bulkhead::engine {

/// Any thread may call it.
class Clock {
 public:
  virtual ~Clock() = default;

  virtual Instant now() = 0;
  /// In milliseconds since 1970.
  virtual std::uint64_t wall_time() = 0;
  /// Returns when the bell has been rung or the deadline has come, and resets the bell.
  virtual void wait(Doorbell& bell, Instant deadline) = 0;
  /// These two enclose the life of each thread that the engine starts.
  virtual void thread_started() {}
  virtual void thread_ended() {}

  void sleep_for(Duration time) {
    Doorbell silent;
    wait(silent, now() + time);
  }
};

Clock& system_clock();

/// The next delay of an exponential backoff.
inline Duration doubled(Duration delay, Duration least, Duration most) {
  return std::clamp(2 * delay, least, most);
}

}  // namespace bulkhead::engine
