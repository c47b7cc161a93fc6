// What an engine needs from the program around it.
#pragma once

#include "config/graph.hpp"
#include "wrappers/host/component.hpp"

namespace bulkhead::engine {

struct TaskId {
  std::size_t vertex;
  std::uint32_t index;
};

/// Called from any of the engine's threads.
class Surroundings {
 public:
  virtual ~Surroundings() = default;

  /// Runs `body`, which is all the work of a thread that has just started.
  virtual void host_thread(const std::function<void()>& body) = 0;
  virtual std::unique_ptr<host::Spout> make_spout(TaskId task, host::TaskServices& services) = 0;
  virtual std::unique_ptr<host::Bolt> make_bolt(TaskId task, host::TaskServices& services) = 0;
  virtual void log(TaskId task, host::Level level, std::string_view text) = 0;
  /// Every `open` and `prepare` has returned, and nothing has been polled yet.
  virtual void up() = 0;
};

}  // namespace bulkhead::engine
