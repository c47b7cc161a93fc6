#include "daemon/engine/acking/setbacks.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace bulkhead::engine {

Setbacks::Setbacks(Setup setup) : setup_(std::move(setup)) {
  for (const Setback& setback : setup_.known) {
    if (setback.spout == setup_.spout && setback.task.value_or(setup_.task) == setup_.task)
      known_[setback.position] = setback;
  }
}

const Setback* Setbacks::reach(const std::string& position) {
  const auto found = known_.find(position);
  if (found == known_.end()) return nullptr;
  reached_.insert(*found);
  return &found->second;
}

void Setbacks::add_failure(std::string position, Failure failure, bool is_suspect) {
  failures_.push_back({std::move(position), std::move(failure), is_suspect});
}

bool Setbacks::has_verdict() const {
  return std::ranges::any_of(
      failures_, [](const FailedTree& tree) { return tree.failure.timed_out || tree.counts(); });
}

void Setbacks::report(const Rules& rules, Outcome& outcome) const {
  for (const FailedTree& tree : failures_) {
    const auto known = known_.find(tree.position);
    Setback setback =
        known != known_.end()
            ? known->second
            : Setback{.spout = setup_.spout, .position = tree.position, .task = setup_.task};
    if (setback.since == 0) setback.since = rules.wall_time;
    setback.reason = tree.failure.text();
    const bool is_overdue = !tree.failure.timed_out && rules.is_alone &&
                            rules.wall_time >= setback.since + rules.lone_record_timeout.count();
    const bool counts = tree.counts() || is_overdue;
    if (counts) setback.tries = std::max(setback.tries + 1, is_overdue ? rules.tries : 0);

    const bool is_first = outcome.reason.empty();
    if (is_first || (counts && outcome.end == Outcome::End::outage)) {
      outcome.reason = fmt::format("record {} of \"{}\" failed in {}", tree.position, setup_.spout,
                                   setback.reason);
    }
    if (counts) outcome.end = Outcome::End::rewound;
    // In an outage, the first record is enough to show in `status` and to time.
    if (counts || (is_first && !tree.failure.timed_out)) outcome.setbacks.push_back(setback);
  }
}

void Setbacks::prepare(PendingCheckpoint& /*checkpoint*/) {
  if (!setup_.is_settled()) return;
  for (const auto& [position, setback] : std::exchange(reached_, {})) prepared_.push_back(setback);
}

void Setbacks::commit(std::uint64_t /*checkpoint*/) {
  if (prepared_.empty()) return;
  for (const Setback& setback : prepared_) known_.erase(setback.position);
  setup_.passed(std::exchange(prepared_, {}));
}

}  // namespace bulkhead::engine
