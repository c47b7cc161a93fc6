#pragma once

#include "daemon/engine/time/clock.hpp"

namespace bulkhead::engine {

/// Ends a loop of calls after 200 microseconds, without reading the clock for each call.
class TimeSlice {
 public:
  static constexpr std::chrono::microseconds length{200};

  explicit TimeSlice(Clock& clock) : clock_(clock) {}

  bool has_time() { return --unchecked_ > 0 || check(); }
  /// How many calls may follow `has_time`. Tell `count` of those beyond the first.
  [[nodiscard]] std::uint32_t calls_unchecked() const { return unchecked_; }
  void count(std::uint32_t calls) { unchecked_ -= static_cast<int>(calls); }

 private:
  static constexpr int longest_stride = 128;

  [[gnu::noinline]] bool check() {
    const Instant now = clock_.now();
    if (stride_ == 0) end_ = now + length;
    stride_ = std::clamp(2 * stride_, 1, longest_stride);
    unchecked_ = stride_;
    return now < end_;
  }

  Clock& clock_;
  int unchecked_ = 1;
  int stride_ = 0;
  Instant end_;
};

}  // namespace bulkhead::engine
