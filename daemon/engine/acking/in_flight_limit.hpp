// How many roots a spout task may have open: as many as the topology works off in about a second,
// so that a drain ends in time. Channels bound themselves; this also bounds what bolts hold.
//
// The limit starts small, and doubles while roots take well under the target. When they take much
// longer, they are either queueing or waiting for something that is slow however few there are. So
// the limit is cut, and if roots are as slow as before, it is put back and the target is raised.
// A bolt may also ack nothing until it has a whole batch, so the limit doubles while nothing
// closes.
#pragma once

#include "daemon/engine/time/clock.hpp"

namespace bulkhead::engine {

class InFlightLimit {
 public:
  explicit InFlightLimit(std::size_t most) : most_(most), limit_(std::min(most, first_limit)) {}

  [[nodiscard]] std::size_t get() const { return limit_; }
  /// At the end of each turn. `closed` counts all roots that have ever closed.
  void update(Instant now, std::size_t open, std::uint64_t closed);
  /// When `update` may raise the limit although nothing closes.
  [[nodiscard]] Instant next_raise() const {
    return open_ >= limit_ && limit_ < most_ ? last_progress_ + patience_ : Instant::max();
  }

 private:
  using Seconds = std::chrono::duration<double>;

  static constexpr std::size_t first_limit = 32;
  static constexpr Seconds usual_target{1};
  static constexpr Duration least_patience = std::chrono::milliseconds(250);

  void raise() { limit_ = std::min(most_, 2 * limit_); }
  void judge_round(Instant now, Seconds latency);
  void start_round(Instant now);

  std::size_t most_;
  std::size_t limit_;
  Seconds target_ = usual_target;
  Duration patience_ = least_patience;

  std::size_t open_ = 0;
  std::uint64_t closed_ = 0;
  Instant updated_;
  Instant last_progress_;

  // A round lasts until a limit's worth of roots has closed, or for the target.
  Instant round_start_;
  std::uint64_t closed_before_round_ = 0;
  Seconds open_time_{};   ///< summed over the roots
  Duration busy_time_{};  ///< in which any root was open
  bool was_full_ = false;

  std::size_t limit_before_cut_ = 0;
  Instant cut_on_trial_until_;
};

}  // namespace bulkhead::engine
