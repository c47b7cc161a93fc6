#include "daemon/supervisor/attempt.hpp"

#include "daemon/protocol/json_codec.hpp"

namespace bulkhead::supervisor {
namespace {

bool can_follow(Attempt::Phase current, Attempt::Phase next) {
  using enum Attempt::Phase;
  switch (next) {
    case queued:
    case opening:
      return current == loading;
    case loading:
      return current == queued;
    case running:
      return current == opening;
    case closing:
      return current != closing && current != released;
    case released:
      return current == closing;
  }
  return false;
}

int weight_of(Departure::Cause cause) {
  using enum Departure::Cause;
  switch (cause) {
    case evicted:
      return 0;
    case rewound:
    case outage:
      return 1;
    case failed:
    case failed_for_good:
      return 2;
    case finished:
      return 3;
  }
  return 0;
}

}  // namespace

void Attempt::advance(Phase next, Time now) {
  if (!can_follow(phase_, next)) throw protocol::Malformed("it comes out of order");
  phase_ = next;
  if (next == Phase::running) up_since_ = now;
}

bool Attempt::note_cause(Departure::Cause cause, config::Problem problem) {
  if (cause_ && weight_of(cause) <= weight_of(*cause_)) return false;
  cause_ = cause;
  problem_ = std::move(problem);
  return true;
}

std::optional<std::chrono::milliseconds> Attempt::uptime(Time now) const {
  if (!up_since_) return std::nullopt;
  return std::chrono::floor<std::chrono::milliseconds>(now - *up_since_);
}

}  // namespace bulkhead::supervisor
