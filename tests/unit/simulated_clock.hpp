// A clock that jumps to the next deadline whenever every thread that it knows is waiting. Those are
// the thread that has made it, and each engine::Thread.
#pragma once

#include <list>

#include "daemon/engine/time/thread.hpp"

namespace bulkhead::test {

class SimulatedClock final : public engine::Clock {
 public:
  using Instant = engine::Instant;

  /// Each reading takes a microsecond, so that time also passes for a thread that never waits.
  Instant now() override {
    const Instant time(engine::Duration(nanoseconds_ += 1000));
    if (time >= next_deadline_.load()) {
      const std::lock_guard lock(mutex_);
      wake_those_due();
    }
    return time;
  }

  std::uint64_t wall_time() override { return 1'700'000'000'000 + nanoseconds_ / 1'000'000; }
  [[nodiscard]] engine::Duration elapsed() const { return engine::Duration(nanoseconds_) - start; }

  void wait(engine::Doorbell& bell, Instant deadline) override {
    if (bell.reset() || now() >= deadline) return;
    std::unique_lock lock(mutex_);
    const auto waiter = waiters_.insert(waiters_.end(), {&bell, deadline});
    jump_if_all_wait();
    lock.unlock();
    bell.block_until(Instant::max());
    lock.lock();
    waiters_.erase(waiter);
    bell.reset();
  }

  void thread_started() override {
    const std::lock_guard lock(mutex_);
    ++threads_;
  }

  void thread_ended() override {
    const std::lock_guard lock(mutex_);
    --threads_;
    jump_if_all_wait();
  }

 private:
  static constexpr engine::Duration start = std::chrono::hours(24);

  struct Waiter {
    engine::Doorbell* bell;
    Instant deadline;
  };

  void wake_those_due() {
    const Instant time{engine::Duration(nanoseconds_)};
    Instant next = Instant::max();
    for (const Waiter& waiter : waiters_) {
      if (waiter.deadline <= time) {
        waiter.bell->ring();
      } else {
        next = std::min(next, waiter.deadline);
      }
    }
    next_deadline_ = next;
  }

  void jump_if_all_wait() {
    wake_those_due();
    const auto is_woken = [](const Waiter& waiter) { return waiter.bell->is_rung(); };
    if (waiters_.size() < threads_ || std::ranges::any_of(waiters_, is_woken)) return;
    // Every thread waits for another.
    if (next_deadline_.load() == Instant::max()) std::abort();
    nanoseconds_ = next_deadline_.load().time_since_epoch().count();
    wake_those_due();
  }

  std::atomic<std::int64_t> nanoseconds_{start.count()};
  std::atomic<Instant> next_deadline_{Instant::max()};
  std::mutex mutex_;
  std::size_t threads_ = 1;
  std::list<Waiter> waiters_;
};

}  // namespace bulkhead::test
