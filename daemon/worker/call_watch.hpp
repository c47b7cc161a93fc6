// Notices a user call that does not return, by sampling the contexts of a topology's threads.
#pragma once

#include <pthread.h>

#include <chrono>
#include <functional>
#include <list>
#include <mutex>

#include "isolation/namespace/active_context.hpp"

namespace bulkhead::worker {

class CallWatch {
 public:
  /// Runs `body` with the calling thread watched.
  void watch(const std::function<void()>& body);
  /// Has each call that has lasted `patience` reported, once. True if the last of those returned.
  bool sample(std::chrono::milliseconds patience);

 private:
  using Clock = std::chrono::steady_clock;

  struct Watched {
    pthread_t thread;
    const isolation::ThreadContext* context;
    std::uint64_t switches = 0;
    Clock::time_point since = Clock::now();
    bool reported = false;
  };

  std::mutex mutex_;
  std::list<Watched> threads_;
  bool any_stuck_ = false;
};

}  // namespace bulkhead::worker
