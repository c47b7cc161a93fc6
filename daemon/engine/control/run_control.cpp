#include "daemon/engine/control/run_control.hpp"

#include <utility>

namespace bulkhead::engine {

bool RunControl::take(bool Requests::* flag) {
  const std::lock_guard lock(mutex_);
  return std::exchange(requests_.*flag, false);
}

Requests RunControl::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

void RunControl::fail(std::string reason, Outcome::End end) {
  const std::lock_guard lock(mutex_);
  if (halted_ || failure_) return;
  failure_ = Outcome{end, std::move(reason)};
  if (end == Outcome::End::refused) failure_->refusal = refusal_;
  has_failed_ = true;
  notify();
}

void RunControl::note_refusal(config::Problem refusal) {
  const std::lock_guard lock(mutex_);
  if (refusal_.code.empty()) refusal_ = std::move(refusal);
}

std::optional<Outcome> RunControl::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

}  // namespace bulkhead::engine
