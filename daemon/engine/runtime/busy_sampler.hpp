// Measures how busy each task is, by looking at what every executor is doing, as a profiler does.
// That costs the tuples nothing, and does not depend on how the work is spread over the calls.
#pragma once

#include "daemon/engine/runtime/execution_graph.hpp"

namespace bulkhead::engine {

/// It samples on a thread of its own for as long as it exists.
class BusySampler {
 public:
  BusySampler(Clock& clock, std::deque<Executor>& executors)
      : clock_(clock), executors_(executors), thread_(clock, [this] { run(); }) {}
  BusySampler(const BusySampler&) = delete;
  BusySampler& operator=(const BusySampler&) = delete;
  ~BusySampler();

 private:
  void run();

  Doorbell bell_;
  Clock& clock_;
  std::deque<Executor>& executors_;
  std::atomic<bool> is_stopping_{false};
  Thread thread_;
};

}  // namespace bulkhead::engine
