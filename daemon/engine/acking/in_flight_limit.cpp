#include "daemon/engine/acking/in_flight_limit.hpp"

#include <utility>

namespace bulkhead::engine {
namespace {

constexpr double target_seconds = 1;
constexpr std::size_t least_limit = 2;
/// Acks come in bunches. In a shorter round, one bunch that is late could decide a trial.
constexpr std::size_t least_roots_in_round = 16;
constexpr int most_rounds_between_trials = 64;
constexpr Duration least_patience = std::chrono::milliseconds(250);
constexpr Duration most_patience = std::chrono::seconds(4);
constexpr Duration longest_round = std::chrono::seconds(15);
/// In a queue, twice the limit means twice the latency. A smaller rise than this may be chance.
constexpr double queueing_factor = 1.6;

}  // namespace

void InFlightLimit::update(Instant now, std::size_t open, std::uint64_t closed) {
  if (open_ > 0) {
    const double seconds = std::chrono::duration<double>(now - updated_).count();
    round_.open_seconds += seconds * static_cast<double>(open_);
    round_.busy_seconds += seconds;
  }
  if (closed != closed_ || open_ == 0) {
    const Duration gap = open_ == 0 ? Duration{} : now - last_close_;
    patience_ = std::clamp(std::max(patience_ - gap / 4, 2 * gap), least_patience, most_patience);
    last_close_ = now;
  }
  if (closed != closed_ || open_ < limit_) {
    waiting_since_ = now;
  } else if (now >= next_raise()) {
    raise();
    waiting_since_ = now;
    // The first answer of a slow bolt should come before the limit has grown much.
    patience_ = patience_ < most_patience ? patience_ + least_patience : least_patience;
  }
  // By the count before, so that the first round of a trial begins just as a root closes.
  if (closed_ < excess_closed_at_) trial_starts_by_ = now + longest_round;
  const bool is_settling = closed_ < trial_starts_at_ && now < trial_starts_by_;
  updated_ = now;
  open_ = open;
  closed_ = closed;
  round_.was_full = round_.was_full || open >= limit_;

  const std::uint64_t count = closed - round_.closed_before;
  const bool is_over = count >= std::max(limit_, least_roots_in_round) ||
                       (count > 0 && now - round_.start >= longest_round);
  if (!is_settling && !is_over) return;
  if (!is_settling) {
    // The latency is by Little's law.
    judge({limit_, round_.open_seconds / static_cast<double>(count),
           static_cast<double>(count) / std::max(round_.busy_seconds, 1e-9)});
  }
  round_ = {now, closed};
}

void InFlightLimit::judge(const Measurement& measured) {
  const Trial trial = std::exchange(trial_, Trial::none);
  const double latency = measured.latency;
  if (trial == Trial::cut) {
    end_cut(measured);
  } else if (trial == Trial::raise) {
    end_raise(measured);
  } else if (latency <= target_seconds / 2) {
    accepted_latency_ = 0;
    if (round_.was_full) raise();
  } else if (latency > 2 * accepted_latency_ || 2 * latency < accepted_latency_) {
    if (latency > 2 * target_seconds && open_ >= 2 * least_limit) {
      begin_trial(Trial::cut, measured);
    } else if (round_.was_full && limit_ < most_) {
      begin_trial(Trial::raise, measured);
    }
  } else if (round_.was_full && limit_ < most_ && latency <= 3 * target_seconds) {
    ++rounds_since_trial_;
    if (rounds_since_trial_ >= rounds_between_trials_) begin_trial(Trial::raise, measured);
  }
}

void InFlightLimit::begin_trial(Trial trial, const Measurement& before) {
  trial_ = trial;
  before_trial_ = before;
  rounds_since_trial_ = 0;
  if (trial == Trial::raise) {
    raise();
  } else {
    limit_ = std::min(limit_, std::max<std::size_t>(least_limit, before.rate * target_seconds));
    excess_closed_at_ = closed_ + open_ - std::min(open_, limit_);
  }
  trial_starts_at_ = closed_ + open_;
  trial_starts_by_ = updated_ + longest_round;
}

void InFlightLimit::end_cut(const Measurement& measured) {
  accepted_latency_ = measured.latency;
  // So many keep the rate of before, at the latency that remains without the queueing.
  const auto needed = static_cast<std::size_t>(1.2 * before_trial_.rate * measured.latency);
  const bool was_queueing = 2 * measured.latency < before_trial_.latency;
  limit_ =
      was_queueing ? std::max(limit_, std::min(needed, before_trial_.limit)) : before_trial_.limit;
  if (measured.latency > 2 * target_seconds && limit_ < most_)
    begin_trial(Trial::raise, {limit_, measured.latency});
}

void InFlightLimit::end_raise(const Measurement& measured) {
  accepted_latency_ = measured.latency;
  if (measured.latency > queueing_factor * before_trial_.latency) {
    limit_ = before_trial_.limit;
    accepted_latency_ = before_trial_.latency;
    rounds_between_trials_ = std::min(2 * rounds_between_trials_, most_rounds_between_trials);
    return;
  }
  rounds_between_trials_ = 1;
  if (round_.was_full && limit_ < most_) begin_trial(Trial::raise, measured);
}

}  // namespace bulkhead::engine
