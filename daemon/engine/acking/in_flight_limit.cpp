#include "daemon/engine/acking/in_flight_limit.hpp"

namespace bulkhead::engine {

void InFlightLimit::update(Instant now, std::size_t open, std::uint64_t closed) {
  if (open_ > 0) {
    open_time_ += Seconds(now - updated_) * static_cast<double>(open_);
    busy_time_ += now - updated_;
  }
  if (closed != closed_ || open_ < limit_) {
    last_progress_ = now;
  } else if (now >= next_raise()) {
    raise();
    last_progress_ = now;
  }
  updated_ = now;
  open_ = open;
  closed_ = closed;
  was_full_ = was_full_ || open >= limit_;

  // After a cut, the roots beyond the limit have to close before the cut can show any effect.
  if (open > limit_ && now < cut_on_trial_until_) start_round(now);
  const std::uint64_t count = closed - closed_before_round_;
  if (count == 0 || (count < limit_ && now - round_start_ < target_)) return;
  patience_ = std::max<Duration>(least_patience, 2 * busy_time_ / count);
  // By Little's law.
  judge_round(now, open_time_ / static_cast<double>(count));
  start_round(now);
}

void InFlightLimit::judge_round(Instant now, Seconds latency) {
  if (2 * latency <= usual_target) target_ = usual_target;
  if (2 * latency <= target_ && was_full_) raise();
  if (latency <= 2 * target_) return;
  if (now < cut_on_trial_until_) {
    limit_ = limit_before_cut_;
    target_ = 2.5 * latency;
    cut_on_trial_until_ = {};
    return;
  }
  limit_before_cut_ = limit_;
  limit_ = std::max<std::size_t>(1, static_cast<double>(limit_) * (target_ / latency));
  cut_on_trial_until_ = now + std::chrono::duration_cast<Duration>(3 * latency);
}

void InFlightLimit::start_round(Instant now) {
  round_start_ = now;
  closed_before_round_ = closed_;
  open_time_ = {};
  busy_time_ = {};
  was_full_ = false;
}

}  // namespace bulkhead::engine
