#include "daemon/worker/call_watch.hpp"

#include <unistd.h>

#include <bit>
#include <fstream>
#include <utility>

#include "daemon/worker/faults.hpp"

namespace bulkhead::worker {

namespace {

bool is_asleep(pid_t thread) {
  std::string status;
  std::getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat"), status);
  return status.find(") S ") != std::string::npos || status.find(") D ") != std::string::npos;
}

}  // namespace

std::set<std::string> CallWatch::blockers() {
  const std::lock_guard lock(mutex_);
  std::set<std::string> found;
  for (Watched& watched : threads_) {
    const isolation::Context* call = watched.context->active();
    watched.sleeps <<= 1;
    const bool is_streaming =
        call != nullptr &&
        (call->call == "execute" || call->call == "next_tuple" || call->call == "tick");
    if (!is_streaming || !is_asleep(watched.id) || watched.context->active() != call) continue;
    if (std::exchange(watched.sleeper, call->component) != call->component) watched.sleeps = 0;
    if (std::popcount(++watched.sleeps) >= 8) found.emplace(watched.sleeper);
  }
  return found;
}

void CallWatch::watch(const std::function<void()>& body) {
  std::unique_lock lock(mutex_);
  const auto entry =
      threads_.insert(threads_.end(), {pthread_self(), &isolation::this_thread, gettid()});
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
    if (watched.context->active() == nullptr || switches != watched.switches) {
      watched.switches = switches;
      watched.since = now;
      watched.reported = false;
    } else if (now - watched.since >= patience && !std::exchange(watched.reported, true)) {
      request_stuck_report(watched.thread);
    }
    any_stuck_ = any_stuck_ || watched.reported;
  }
  return was_stuck && !any_stuck_;
}

}  // namespace bulkhead::worker
