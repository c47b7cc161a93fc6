#include "daemon/logs/throttle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace bulkhead::logs {
namespace {

constexpr double burst_seconds = 4;
constexpr std::size_t most_kept_bytes = 8 << 10;
constexpr std::size_t largest_kept_entry = 20 << 10;

std::size_t lines_in(const Entry& entry) {
  return std::ranges::count(entry.text, '\n') + (entry.text.ends_with('\n') ? 0 : 1);
}

/// About what it takes in a file.
std::size_t cost_of(const Entry& entry) {
  constexpr std::size_t time_and_level = 35;
  return printable(entry.text).size() + lines_in(entry) * (time_and_level + entry.source.size());
}

}  // namespace

Throttle::Throttle(std::uint64_t bytes_a_second, Sink sink)
    : rate_(static_cast<double>(bytes_a_second)),
      sink_(std::move(sink)),
      allowance_(rate_ * burst_seconds) {}

void Throttle::write(const Entry& entry, Clock::time_point now) {
  if (entry.is_from_bulkhead()) {
    release();
    sink_(entry);
    return;
  }
  const std::chrono::duration<double> elapsed = now - std::exchange(counted_, now);
  allowance_ = std::min(rate_ * burst_seconds, allowance_ + rate_ * elapsed.count());
  if (kept_.empty() && allowance_ > 0) {
    allowance_ -= static_cast<double>(cost_of(entry));
    sink_(entry);
    return;
  }
  kept_bytes_ += cost_of(kept_.emplace_back(entry));
  for (; kept_bytes_ > (kept_.size() > 1 ? most_kept_bytes : largest_kept_entry);
       kept_.pop_front()) {
    kept_bytes_ -= cost_of(kept_.front());
    dropped_ += lines_in(kept_.front());
  }
}

void Throttle::release() {
  if (const std::uint64_t count = dropped_ - std::exchange(reported_, dropped_))
    sink_({"warn", fmt::format("lines dropped here, for the limit log-rate: {}", count)});
  for (const Entry& entry : std::exchange(kept_, {})) sink_(entry);
  kept_bytes_ = 0;
}

}  // namespace bulkhead::logs
