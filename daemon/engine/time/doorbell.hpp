#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "daemon/engine/data/counter.hpp"

namespace bulkhead::engine {

using Instant = std::chrono::steady_clock::time_point;
using Duration = std::chrono::steady_clock::duration;

/// Wakes one thread, which waits for the doorbell with Clock::wait. A ring is never lost, and takes
/// no system call while the thread is awake.
class Doorbell {
 public:
  void ring() {
    if (rung_.exchange(true) || !asleep_) return;
    // The waiter is inside its wait once the lock is free, and must not wake to find it taken.
    {
      const std::lock_guard lock(mutex_);
    }
    woken_.notify_one();
  }

  [[nodiscard]] bool is_rung() const { return rung_; }
  /// Returns whether it had been rung.
  bool reset() { return rung_.exchange(false); }

  /// For clocks: blocks until it is rung, or until the system's steady clock reaches the deadline.
  void block_until(Instant deadline) {
    std::unique_lock lock(mutex_);
    asleep_ = true;
    woken_.wait_until(lock, deadline, [this] { return is_rung(); });
    asleep_ = false;
  }

 private:
  alignas(cache_line) std::atomic<bool> rung_{false};
  std::atomic<bool> asleep_{false};
  std::mutex mutex_;
  std::condition_variable woken_;
};

}  // namespace bulkhead::engine
