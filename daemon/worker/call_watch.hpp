// Notices user calls that block or do not return, by sampling the contexts of a topology's threads.
#pragma once

#include <pthread.h>

#include <chrono>
#include <functional>
#include <list>
#include <mutex>
#include <set>
#include <vector>

#include "isolation/namespace/active_context.hpp"

namespace bulkhead::worker {

class CallWatch {
 public:
  /// Without isolation, the threads that plugins start are not known.
  explicit CallWatch(bool knows_all_threads) : knows_all_threads_(knows_all_threads) {}

  /// Runs `body` with the calling thread watched.
  void watch(const std::function<void()>& body);
  /// The calling thread runs a task of a plugin, which may end a wait whenever it is next called.
  void note_plugin_on_this_thread();
  /// Plugins may be called on threads that do not exist yet, so no standstill is final.
  void expect_further_threads();
  /// Has each call that has lasted `patience` reported, once. True if the last of those returned.
  bool sample(std::chrono::milliseconds patience);
  /// To be called after each `sample`. True once, when a call has been deadlocked for some seconds.
  /// That call is then reported as stuck.
  bool finds_deadlock();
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
    bool has_moved = true;  ///< a call has begun since the sample before
    bool reported = false;
    bool has_plugin = false;
    std::string_view sleeper;
    std::uint16_t sleeps = 0;  ///< a bit for each sample
  };

  /// The calls that nothing can end any more, as far as this moment shows.
  std::vector<Watched*> deadlocked_calls();

  bool knows_all_threads_;
  std::mutex mutex_;
  std::list<Watched> threads_;
  bool any_stuck_ = false;
  Clock::time_point last_without_deadlock_ = Clock::now();
  bool has_found_deadlock_ = false;
};

}  // namespace bulkhead::worker
