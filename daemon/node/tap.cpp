#include "daemon/node/tap.hpp"

#include <fmt/core.h>

#include "config/number.hpp"
#include "daemon/node/node.hpp"

namespace bulkhead::node {

std::size_t Tap::read_rate(std::string_view label, std::string_view text) {
  constexpr std::size_t highest = 1000;
  const std::size_t rate = config::parse_number<std::size_t>(text).value_or(0);
  if (rate >= 1 && rate <= highest) return rate;
  throw std::invalid_argument(
      fmt::format("{} must be from 1 to {}, not \"{}\"", label, highest, text));
}

void Tap::offer(const protocol::event::Tapped& tuple) {
  if (allowed_ == 0 || tuple.component != component_) return;
  --allowed_;
  --wanted_;
  // In ASCII, so that no value can drive a terminal.
  lines_ += protocol::write_json(tuple).dump(-1, ' ', true) + '\n';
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
