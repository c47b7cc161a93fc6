#include "daemon/engine/runtime/mailbox.hpp"

#include <fmt/core.h>

namespace bulkhead::engine {

bool Mailbox::post(host::Posted&& call) {
  const std::lock_guard lock(mutex_);
  if (is_closed_) return false;
  calls_.push_back(std::move(call));
  ++size_;
  bell_.ring();
  return true;
}

void Mailbox::run_all(bool closing) {
  std::vector<host::Posted> calls;
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = closing;
    calls.swap(calls_);
  }
  for (const host::Posted& call : calls) {
    try {
      call(closing);
    } catch (const std::exception& error) {
      log_.write_throttled(host::Level::error,
                           fmt::format("a posted call failed: {}", error.what()));
    }
    --size_;
  }
}

}  // namespace bulkhead::engine
