#include "daemon/node/tap.hpp"

#include "daemon/node/node.hpp"

namespace bulkhead::node {

void Tap::offer(const nlohmann::json& tuple) {
  if (allowed_ == 0 || tuple.at("component") != component_) return;
  --allowed_;
  --wanted_;
  // In ASCII, so that no value can drive a terminal.
  lines_ += tuple.dump(-1, ' ', true) + '\n';
}

void Tap::ask(const Topology& topology) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_request_ || !topology.job || !topology.status.is_up()) return;
  next_request_ = now + std::chrono::seconds(1);
  allowed_ = std::min(rate_, wanted_);
  std::size_t owed = 0;
  for (const auto& weak : topology.taps) {
    const auto tap = weak.lock();
    if (tap && tap->component_ == component_) owed = std::max(owed, tap->allowed_);
  }
  topology.job->tap(component_, owed);
}

}  // namespace bulkhead::node
