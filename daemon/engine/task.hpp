// What spout tasks and bolt tasks share: routing, posted calls, state, metrics and logging.
#pragma once

#include <map>

#include "daemon/engine/lane.hpp"
#include "daemon/engine/state_store.hpp"
#include "daemon/engine/wiring.hpp"

namespace bulkhead::engine {

/// It has one writer, so adding takes no locked instruction.
class Tally {
 public:
  void add() { count_.store(get() + 1, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t get() const { return count_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> count_{0};
};

struct Statistics {
  std::uint64_t executed = 0;
  std::uint64_t emitted = 0;
  std::uint64_t acked = 0;
  std::uint64_t failed = 0;
  std::map<std::string, double> metrics;
};

struct TaskSetup {
  TaskId id;
  const config::Component& component;
  Control& control;
  Lane& lane;
  const bh_stream* key_shape;
};

/// Unless a comment says otherwise, only the task's lane calls it.
class Task : public host::TaskServices {
 public:
  explicit Task(const TaskSetup& setup);

  [[nodiscard]] TaskId id() const { return id_; }
  [[nodiscard]] Lane& lane() const { return lane_; }
  std::vector<Output>& outputs() { return outputs_; }
  /// Adds this task's share. Any thread may call it.
  void add_statistics(Statistics& total);

  virtual void open() = 0;
  virtual void begin() = 0;
  virtual void take_turn() = 0;
  /// Executes waiting tuples for a moment. False if there were none.
  virtual bool serve_inputs() { return false; }
  /// How much of its work is unsettled: open roots, held tuples and posted calls.
  [[nodiscard]] virtual std::size_t unsettled() const { return posts_waiting_; }
  void close();

  /// Logs unless this task has logged much of late. Any thread may call it.
  void complain(host::Level level, std::string_view text);

  host::StreamUse find_stream(std::string_view name) final;
  host::State& open_state(const bh_state_spec& spec) final { return states_.open(spec); }
  bool post(host::Posted call) final;
  void request_finish() final;
  void give_up(std::string_view what) final;
  bool stop_requested() final { return control_.halted; }
  host::Metrics& metrics() final { return metrics_; }

 protected:
  virtual host::Component* component() = 0;

  /// Checks a tuple against its stream and the size limit. Returns its flat size.
  std::size_t check(std::uint32_t stream, Values values) const {
    if (!running_ || stream >= outputs_.size() ||
        values.size() != outputs_[stream].stream->field_count) {
      refuse_emit(stream, values.size());
    }
    const std::size_t size = flat_size(values);
    if (size > control_.options.tuple_bytes.value) check_content_size(values, size);
    return size;
  }
  /// Sends a checked tuple along every route of its stream, and adds to the links what it owes.
  void send(std::uint32_t stream, Values values, std::size_t size, Links links);

  /// Makes a call that no replay can make up for, so that its failure ends the run.
  template <class Call>
  void essential(std::string_view name, Call call) {
    try {
      call();
    } catch (const std::exception& error) {
      fail_run(name, error.what());
    }
  }
  void fail_run(std::string_view call, std::string_view reason);
  void run_posted();

  TaskId id_;
  const config::Component& definition_;
  Control& control_;
  Lane& lane_;
  bool running_ = false;
  CurrentKey key_;
  Tally executed_;
  Tally acked_;
  std::atomic<std::uint64_t> failed_{0};

 private:
  [[noreturn]] void refuse_emit(std::uint32_t stream, std::size_t count) const;
  void check_content_size(Values values, std::size_t size) const;
  void log_suppressed();
  void run_each(const std::vector<host::Posted>& calls, bool cancelled);

  std::vector<Output> outputs_;
  Tally emitted_;
  StateStore states_;
  host::Metrics metrics_;
  std::atomic<std::size_t> posts_waiting_{0};

  std::mutex mutex_;  ///< guards all below
  bool closed_ = false;
  std::vector<host::Posted> posts_;
  Clock::time_point quiet_from_;
  std::uint64_t complaints_ = 0;
};

}  // namespace bulkhead::engine
