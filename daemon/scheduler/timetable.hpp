// When a pipeline fires. However many firings were missed, one is made up.
#pragma once

#include "config/pipeline.hpp"

namespace bulkhead::scheduler {

class Timetable {
 public:
  using WallTime = config::WallTime;

  /// With no last firing, an interval is due at once, and a cron schedule at its next time.
  Timetable(const config::Pipeline& pipeline, std::optional<WallTime> last, WallTime now)
      : pipeline_(pipeline) {
    if (pipeline.interval.count() > 0 && !last) {
      next_ = now;
    } else {
      next_ = after(std::min(last.value_or(now), now));
    }
  }

  [[nodiscard]] bool has_schedule() const { return next_ != WallTime::max(); }
  [[nodiscard]] WallTime next() const { return next_; }

  /// Returns the latest firing that is due, and moves on past it. One must be due.
  WallTime take(WallTime now) {
    WallTime due = next_;
    if (pipeline_.cron) {
      const WallTime within_a_day = after(now - std::chrono::days(1));
      if (within_a_day <= now) due = std::max(due, within_a_day);
      while (after(due) <= now) due = after(due);
    } else {
      due += (now - due) / pipeline_.interval * pipeline_.interval;
    }
    next_ = after(due);
    return due;
  }

  [[nodiscard]] WallTime after(WallTime time) const {
    if (pipeline_.cron) return pipeline_.cron->next_after(time);
    return pipeline_.interval.count() > 0 ? time + pipeline_.interval : WallTime::max();
  }

 private:
  const config::Pipeline& pipeline_;
  WallTime next_;
};

}  // namespace bulkhead::scheduler
