#include "daemon/worker/call_watch.hpp"

#include <utility>

#include "daemon/worker/faults.hpp"

namespace bulkhead::worker {

void CallWatch::watch(const std::function<void()>& body) {
  std::unique_lock lock(mutex_);
  const auto entry = threads_.insert(threads_.end(), {pthread_self(), &isolation::this_thread});
  lock.unlock();
  body();
  lock.lock();
  threads_.erase(entry);
}

bool CallWatch::sample(std::chrono::milliseconds patience) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  const bool was_stuck = std::exchange(any_stuck_, false);
  for (Watched& watched : threads_) {
    const std::uint64_t switches = watched.context->switches;
    if (watched.context->active == nullptr || switches != watched.switches) {
      watched = {watched.thread, watched.context, switches, now};
    } else if (now - watched.since >= patience && !std::exchange(watched.reported, true)) {
      request_stuck_report(watched.thread);
    }
    any_stuck_ = any_stuck_ || watched.reported;
  }
  return was_stuck && !any_stuck_;
}

}  // namespace bulkhead::worker
