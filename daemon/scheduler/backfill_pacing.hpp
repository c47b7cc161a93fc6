// Decides whether a backfill or the regular schedule gets a pipeline's next turn. Only one
// iteration runs at a time, so a run of the backfill waits if it would probably last past the next
// firing.
#pragma once

#include <algorithm>

#include "daemon/scheduler/history.hpp"

namespace bulkhead::scheduler {

class BackfillPacing {
 public:
  void note_end(const Iteration& iteration, bool was_for_backfill) {
    // One that a restart has interrupted may have stood still for any time before it.
    run_time_ = iteration.started >= restarted_ ? iteration.ended - iteration.started
                                                : std::max(run_time_, iteration.ended - restarted_);
    if (!was_for_backfill) regular_ended_ = iteration.ended;
  }
  void note_restart(WallTime now) { restarted_ = now; }
  /// A regular firing has gone before a backfill that was waiting.
  void note_overtaking() { ++overtaken_; }
  /// The backfill has had a run, or has ended.
  void reset_overtaking() { overtaken_ = 0; }

  /// Waiting is of no use if a run would not have fitted right after the last regular one either.
  [[nodiscard]] bool must_wait(WallTime now, WallTime next_firing) const {
    const auto fits = [&](WallTime start) { return start + run_time_ <= next_firing; };
    return !fits(now) && fits(regular_ended_);
  }
  /// The schedule leaves no gaps, so the backfill has to go before a firing that is due.
  [[nodiscard]] bool is_starved() const { return overtaken_ >= most_overtaken; }

 private:
  static constexpr int most_overtaken = 3;

  std::chrono::milliseconds run_time_{};  ///< of the last iteration
  WallTime regular_ended_;
  WallTime restarted_;
  int overtaken_ = 0;
};

}  // namespace bulkhead::scheduler
