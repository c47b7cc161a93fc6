#include "daemon/engine/control/log.hpp"

#include <fmt/core.h>

#include <utility>

namespace bulkhead::engine {
namespace {

constexpr std::chrono::seconds throttle_period{10};
constexpr std::chrono::minutes reminder_period{1};

}  // namespace

void Log::write_throttled(host::Level level, std::string_view text) {
  if (control_.is_halted()) return;
  const std::lock_guard lock(mutex_);
  if (const Instant now = control_.clock().now(); now >= period_end_) {
    flush_locked();
    period_end_ = now + throttle_period;
  }
  ++lines_;
  if (lines_ <= lines_per_period) write(level, text);
}

void Log::flush() {
  const std::lock_guard lock(mutex_);
  flush_locked();
}

void Log::flush_locked() {
  const std::uint64_t count = std::exchange(lines_, 0);
  if (count <= lines_per_period) return;
  write(host::Level::warn,
        fmt::format("{} more failures were not logged", count - lines_per_period));
}

void Trouble::set(std::string text, Instant now) {
  const std::lock_guard lock(mutex_);
  if (text.empty()) {
    if (!text_.empty()) log_.write(host::Level::info, all_clear_);
  } else if (text_.empty() || now >= next_reminder_) {
    log_.write(host::Level::error, text);
    next_reminder_ = now + reminder_period;
  }
  text_ = std::move(text);
}

void Trouble::announce(std::string_view text) {
  const std::lock_guard lock(mutex_);
  if (text_ == text) return;
  text_ = text;
  log_.write_throttled(text.empty() ? host::Level::info : host::Level::error,
                       text.empty() ? all_clear_ : text);
}

std::string Trouble::text() const {
  const std::lock_guard lock(mutex_);
  return text_;
}

}  // namespace bulkhead::engine
