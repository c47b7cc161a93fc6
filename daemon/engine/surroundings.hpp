// What an engine needs from the program around it.
#pragma once

#include "config/graph.hpp"
#include "daemon/engine/options.hpp"
#include "daemon/engine/values.hpp"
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
  virtual std::unique_ptr<host::Grouping> make_grouping(const config::Graph::Vertex& custom,
                                                        std::uint32_t task_index,
                                                        host::TaskServices& emitter) = 0;
  /// With no task, it is about the topology.
  virtual void log(std::optional<TaskId> task, host::Level level, std::string_view text) = 0;
  /// Every `open` and `prepare` has returned, and nothing has been polled yet.
  virtual void up() = 0;
  /// The spouts have been activated, or deactivated.
  virtual void activity_changed(bool /*active*/) {}
  /// A tuple that `Engine::tap` has asked for: an emit, or the input of a bolt that has none.
  virtual void tapped(TaskId /*task*/, const bh_stream& /*stream*/, Values /*values*/,
                      bool /*is_input*/) {}
  /// A checkpoint is durable, and no restart will come to those records again.
  virtual void passed(const std::vector<Setback>& /*records*/) {}
};

}  // namespace bulkhead::engine
