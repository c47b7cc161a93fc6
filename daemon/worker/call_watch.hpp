// Notices user calls that block or do not return, by sampling the contexts of a topology's threads.
#pragma once

#include <pthread.h>

#include <chrono>
#include <functional>
#include <list>
#include <mutex>
#include <set>

#include "isolation/namespace/active_context.hpp"

namespace bulkhead::worker {

class CallWatch {
 public:
  /// Runs `body` with the calling thread watched.
  void watch(const std::function<void()>& body);
  /// Has each call that has lasted `patience` reported, once. True if the last of those returned.
  bool sample(std::chrono::milliseconds patience);
  /// The components that have been asleep in a call for half of the last samples of a thread.
  std::set<std::string> blockers();

 private:
  using Clock = std::chrono::steady_clock;

  struct Watched {
    pthread_t thread;
    const isolation::ThreadContext* context;
    pid_t id;
    std::uint64_t switches = 0;
    Clock::time_point since = Clock::now();
    bool reported = false;
    std::string_view sleeper;
    std::uint16_t sleeps = 0;  ///< a bit for each sample
  };

  std::mutex mutex_;
  std::list<Watched> threads_;
  bool any_stuck_ = false;
};

}  // namespace bulkhead::worker
