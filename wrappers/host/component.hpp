// Spouts and bolts as the engine sees them, and the engine as they see it. Every call on either
// side reports a failure by throwing std::runtime_error.
#pragma once

#include <bulkhead/abi.h>

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

namespace bulkhead::host {

inline std::string_view view(bh_text text) { return {text.data, text.size}; }
inline bh_text text(std::string_view view) { return {view.data(), view.size()}; }

enum class Level : std::int32_t {
  debug = BH_LOG_DEBUG,
  info = BH_LOG_INFO,
  warn = BH_LOG_WARN,
  error = BH_LOG_ERROR
};

class Component {
 public:
  virtual ~Component() = default;

  /// Constructs the user's object, and opens or prepares it.
  virtual void open() = 0;
  /// Closes and destroys as much as `open` got done. This object stays usable by stray threads.
  virtual void close() = 0;
  virtual void snapshot(std::uint64_t checkpoint) = 0;
  virtual void committed(std::uint64_t checkpoint) = 0;
};

enum class Poll : std::uint8_t { more, idle, done };

class Spout : public Component {
 public:
  virtual Poll next_tuple() = 0;
  virtual void ack(std::uint64_t id) = 0;
  virtual void fail(std::uint64_t id, const bh_failure& failure) = 0;
  virtual void activate() = 0;
  virtual void deactivate() = 0;
};

class Bolt : public Component {
 public:
  virtual void execute(const bh_tuple& input) = 0;
  virtual void tick() = 0;
  virtual void flush() = 0;
  virtual void finish() = 0;
};

}  // namespace bulkhead::host

/// An input that a bolt has taken over. Destroying it unsettled fails it.
struct bh_held {
  virtual ~bh_held() = default;

  [[nodiscard]] virtual const bh_tuple& tuple() const = 0;
  virtual void ack() = 0;
  virtual void fail(std::string_view reason) = 0;
};

struct bh_metric {
  std::uint32_t kind = BH_COUNTER;
  std::atomic<double> value{0};
};

namespace bulkhead::host {

class State {
 public:
  /// Returning false ends the walk.
  using Visitor = std::function<bool(const bh_tuple& key, const bh_value& value)>;

  virtual ~State() = default;

  /// Null if nothing is set.
  virtual const bh_value* get() = 0;
  virtual void set(const bh_value& value) = 0;
  virtual void erase() = 0;
  virtual void for_each(const Visitor& visit) = 0;
};

/// Called exactly once, on the task's thread.
using Posted = std::function<void(bool cancelled)>;

struct StreamUse {
  std::uint32_t index;
  std::uint32_t subscribers;
};

/// What the engine does for one task.
class TaskServices {
 public:
  virtual ~TaskServices() = default;

  // On the task's thread.
  virtual StreamUse find_stream(std::string_view name) = 0;
  virtual void emit(std::span<const bh_value> values) = 0;
  virtual void emit_with(const bh_emit& request) = 0;
  virtual std::unique_ptr<bh_held> hold() = 0;
  virtual State& open_state(const bh_state_spec& spec) = 0;

  // On any thread.
  /// False if the task has closed.
  virtual bool post(Posted call) = 0;
  virtual void wake() = 0;
  virtual void request_finish() = 0;
  virtual void give_up(std::string_view what) = 0;
  virtual bh_metric& open_metric(std::uint32_t kind, std::string_view name) = 0;
};

/// What the worker does for a component, on any thread. Results live as long as this does.
class Environment {
 public:
  virtual ~Environment() = default;

  virtual void log(std::uint32_t task_index, Level level, std::string_view text) = 0;
  /// Null if the key is not set.
  [[nodiscard]] virtual const bh_value* config(std::string_view key) const = 0;
  [[nodiscard]] virtual std::string_view file(std::string_view id) const = 0;
  [[nodiscard]] virtual std::string_view data_folder() const = 0;
  [[nodiscard]] virtual int standard_stream(int which) const = 0;
};

}  // namespace bulkhead::host
