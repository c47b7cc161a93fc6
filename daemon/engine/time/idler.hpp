#pragma once

#include <thread>

#include "daemon/engine/time/clock.hpp"

namespace bulkhead::engine {

/// How an executor waits for work. Falling asleep and being woken cost more than the usual wait of
/// a busy thread. So a thread that has worked for a while first spins for a moment, and a quiet one
/// spins only if `spin` says so.
class Idler {
 public:
  Idler(Clock& clock, Duration spin) : clock_(clock), spin_(spin) {}

  /// Any thread may ring it.
  Doorbell& bell() { return bell_; }

  void wait_until(Instant deadline) {
    const Instant now = clock_.now();
    const bool was_busy = now - woke_ > 2 * busy_spin;
    const Instant spin_end =
        std::min(deadline, now + (was_busy ? std::max(spin_, busy_spin) : spin_));
    while (!bell_.is_rung() && clock_.now() < spin_end) std::this_thread::yield();
    clock_.wait(bell_, deadline);
    woke_ = clock_.now();
  }

 private:
  static constexpr Duration busy_spin = std::chrono::microseconds(50);

  Doorbell bell_;
  Clock& clock_;
  Duration spin_;
  Instant woke_;
};

}  // namespace bulkhead::engine
