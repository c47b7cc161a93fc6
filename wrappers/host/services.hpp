// The services that the engine or the scheduler provides to a task, with one interface for each
// kind of task. Every call reports a failure by throwing std::runtime_error. Unless a comment says
// otherwise, only the task's own thread makes the calls.
#pragma once

#include <bulkhead/ext/batches.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "wrappers/host/metrics.hpp"
#include "wrappers/host/time_services.hpp"

/// An input that a bolt has taken over. Destroying it unsettled fails it.
struct bh_held {
  virtual ~bh_held() = default;

  [[nodiscard]] virtual const bh_tuple& tuple() const = 0;
  virtual void ack() = 0;
  virtual void fail(std::string_view reason) = 0;
  virtual void reset_timeout() = 0;
};

struct bh_source {
  std::string name;
};

namespace bulkhead::host {

/// The source of a record whose id is unique only within its task, in a spout of several tasks.
inline std::string task_source(std::uint32_t task_index) {
  return "task-" + std::to_string(task_index);
}

class State {
 public:
  /// Returning false ends the walk.
  using Visitor = std::function<bool(const bh_tuple& key, const bh_value& value)>;

  virtual ~State() = default;

  /// For a table: the key of the next get, set or erase.
  virtual void select(const bh_value& key) = 0;
  /// Null if nothing is set. The value is valid until the state changes or the task's call returns.
  virtual const bh_value* get() = 0;
  virtual void set(const bh_value& value) = 0;
  virtual void erase() = 0;
  virtual void for_each(const Visitor& visit) = 0;
  /// What a CallTable's own `state_get` and `state_set` may work on, or null.
  virtual void* shortcut_target() { return nullptr; }
};

/// Called exactly once, on the task's thread.
using Posted = std::function<void(bool cancelled)>;

struct StreamUse {
  std::uint32_t index;
  std::uint32_t subscribers;
};

/// As in bh_context.
struct Placement {
  std::uint32_t task_id = 0;
  std::uint32_t input_tasks = 0;
  std::uint32_t resumption = BH_FRESH;
};

struct TaskRange {
  std::uint32_t first;
  std::uint32_t count;
};

/// For every kind of task, on any thread.
class TaskServices {
 public:
  virtual ~TaskServices() = default;

  virtual bool stop_requested() = 0;
  virtual Metrics& metrics() = 0;
  [[nodiscard]] virtual Placement placement() const { return {}; }
  [[nodiscard]] virtual TaskRange tasks_of(std::string_view /*component*/) const {
    throw std::runtime_error("only spouts and bolts have streams and state");
  }
};

/// For spouts and bolts.
class StreamServices : public TaskServices {
 public:
  virtual StreamUse find_stream(std::string_view name) = 0;
  virtual void emit(std::span<const bh_value> values) = 0;
  virtual void emit_with(const bh_emit& request) = 0;
  /// Returns the ids of the tasks that the tuple went to.
  virtual std::vector<std::uint32_t> emit_and_trace(const bh_emit& request) = 0;
  virtual State& open_state(const bh_state_spec& spec) = 0;
  /// As in <bulkhead/ext/batches.h>.
  virtual bh_batch& batch() = 0;

  // Any thread may call the rest.
  /// False if the task has closed.
  virtual bool post(Posted&& call) = 0;
  virtual void request_finish() = 0;
  virtual void give_up(std::string_view what) = 0;
  virtual void fail_topology(std::string_view reason) = 0;
  virtual void set_trouble(std::string_view text) = 0;
};

class SpoutServices {
 public:
  virtual ~SpoutServices() = default;

  virtual const bh_source& open_source(std::string_view name) = 0;
  virtual SourceServices& source_services() = 0;
  virtual void declare_rewinding() = 0;
  /// Any thread may call it.
  virtual void wake() = 0;
  /// As in <bulkhead/ext/waiting.h>.
  virtual void poll_after(std::chrono::nanoseconds time) = 0;

  // As in <bulkhead/ext/retries.h>.
  virtual void enable_retries(std::uint32_t tries) = 0;
  virtual void dead_letter(const bh_emit& record, std::string_view reason) = 0;
  [[nodiscard]] virtual std::optional<std::uint64_t> oldest_waiting(
      const bh_source* source) const = 0;

  // As in <bulkhead/ext/shared_input.h>. Any thread may call these.
  [[nodiscard]] virtual bool needs_all_input() const = 0;
  virtual void refuse_shared_input(std::string_view evidence) = 0;
};

class BoltServices {
 public:
  virtual ~BoltServices() = default;

  virtual std::unique_ptr<bh_held> hold() = 0;
  virtual void reset_timeout() = 0;
  virtual void tick_every(std::chrono::milliseconds period) = 0;
  virtual TimeServices& time_services() = 0;

  // As in <bulkhead/ext/two_phase.h>.
  virtual void dead_letter(const bh_tuple& record, std::uint64_t number,
                           std::string_view reason) = 0;
  virtual void request_checkpoint() = 0;
  [[nodiscard]] virtual std::uint32_t phase() const = 0;
};

/// For the tasks of a pipeline.
class PipelineServices {
 public:
  virtual ~PipelineServices() = default;

  /// Null if there is none.
  virtual const bh_value* input(std::string_view key) = 0;
  virtual void output(std::string_view key, const bh_value& value) = 0;
};

/// The table that works for every task.
const bh_host& host_calls();

/// The table that a task's plugin calls. One with shortcuts comes with the object that they act on.
struct CallTable {
  const bh_host* calls = &host_calls();
  void* shortcut_target = nullptr;
};

/// All the services of one task. Those of other kinds of task are null.
struct Services {
  TaskServices& task;
  StreamServices* stream = nullptr;
  SpoutServices* spout = nullptr;
  BoltServices* bolt = nullptr;
  PipelineServices* pipeline = nullptr;
  CallTable table;
};

}  // namespace bulkhead::host
