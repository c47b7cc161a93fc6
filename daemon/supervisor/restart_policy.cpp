#include "daemon/supervisor/restart_policy.hpp"

#include <algorithm>

namespace bulkhead::supervisor {
namespace {

constexpr std::uint32_t unexplained_ends_tolerated = 1;
/// Enough to take any first delay past the longest, and too few to overflow.
constexpr std::uint32_t most_doublings = 20;

bool was_healthy(std::optional<std::chrono::milliseconds> uptime) {
  return uptime && *uptime > RestartPolicy::healthy_uptime;
}

}  // namespace

void RestartPolicy::note_up() {
  if (retry_ == Retry::once_up) retry_ = Retry::always;
}

bool RestartPolicy::note_unexplained_end(std::optional<std::chrono::milliseconds> uptime) {
  if (was_healthy(uptime)) unexplained_ends_ = 0;
  ++unexplained_ends_;
  if (unexplained_ends_ <= unexplained_ends_tolerated) return false;
  failures_in_a_row_ = 0;
  return true;
}

RestartPolicy::Decision RestartPolicy::decide(const Departure& departure) {
  using Action = Decision::Action;
  switch (departure.cause) {
    case Departure::Cause::finished:
      return {Action::finish};
    case Departure::Cause::evicted:
      return {retry_ == Retry::never ? Action::fail : Action::restart};
    case Departure::Cause::rewound:
      outages_in_a_row_ = 0;
      return {Action::restart};
    case Departure::Cause::outage:
      if (was_healthy(departure.uptime)) outages_in_a_row_ = 0;
      ++outages_in_a_row_;
      return {Action::restart, delay_after(outages_in_a_row_)};
    case Departure::Cause::failed_for_good:
      return {Action::fail};
    case Departure::Cause::failed:
      break;
  }
  return decide_failure(departure);
}

RestartPolicy::Decision RestartPolicy::decide_failure(const Departure& departure) {
  using Action = Decision::Action;
  if (retry_ != Retry::always) return {Action::fail};
  if (was_healthy(departure.uptime) || (departure.pipeline_task_crashed && departure.uptime))
    failures_in_a_row_ = 0;
  ++failures_in_a_row_;
  if (limit_ && failures_in_a_row_ >= *limit_) return {Action::fail_at_limit, {}, true};
  return {Action::restart, delay_after(failures_in_a_row_), true};
}

std::chrono::milliseconds RestartPolicy::delay_after(std::uint32_t in_a_row) const {
  const std::chrono::milliseconds doubled =
      first_delay_ * (1 << std::min(in_a_row - 1, most_doublings));
  return std::min(doubled, std::max(longest_delay, first_delay_));
}

}  // namespace bulkhead::supervisor
