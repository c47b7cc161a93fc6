// Tells a frozen or deadlocked worker from a live one, by its heartbeats. It counts its own ticks
// and reads no clock, so time in which the supervisor itself stood still is not held against the
// worker.
#pragma once

#include <sys/types.h>

#include <chrono>

namespace bulkhead::supervisor {

class Liveness {
 public:
  enum class Verdict : std::uint8_t { responsive, silent, frozen };

  static constexpr std::chrono::seconds tick_period{1};
  static constexpr std::chrono::seconds silent_after{5};
  static constexpr std::chrono::seconds frozen_after{15};

  void take_heartbeat() { silence_ = {}; }

  /// Call it every `tick_period`. A worker that `is_excused` is at worst silent, and has its whole
  /// time again afterwards.
  Verdict tick(bool is_excused) {
    silence_ += tick_period;
    if (is_excused) silence_ = std::min(silence_, silent_after);
    if (silence_ >= frozen_after) return Verdict::frozen;
    return silence_ >= silent_after ? Verdict::silent : Verdict::responsive;
  }

 private:
  std::chrono::seconds silence_{};
};

/// Whether a debugger has stopped the process, or it is writing its core dump.
bool is_being_examined(pid_t process);

}  // namespace bulkhead::supervisor
