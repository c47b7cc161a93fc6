// Event time in one bolt task. A watermark that arrives is only recorded. When its executor next
// runs the task, the task fires the timers that are due, one time slice at a time, and advances its
// output watermark only as far as it has fired timers. So a checkpoint can be taken in the middle
// of a burst of timers.
#pragma once

#include "daemon/engine/acking/held_tuples.hpp"
#include "daemon/engine/watermarks/input_watermarks.hpp"
#include "daemon/engine/watermarks/task_time.hpp"
#include "daemon/engine/watermarks/timer_service.hpp"

namespace bulkhead::engine {

/// It is for the task's thread.
class BoltTime final : public TaskTime, public host::TimeServices {
 public:
  /// Runs a call that opens keyed state, unless it refuses that.
  using StateGuard = std::function<void(const std::function<void()>&)>;
  /// May make a dead letter of the late tuple that is being executed. True if it has.
  using KeepLate = std::function<bool(std::string_view reason)>;

  BoltTime(const Setup& setup, InputGate& gate, HeldTuples& held, StateGuard guard,
           KeepLate keep_late);

  /// What the bolt has declared of its input while it was opened.
  [[nodiscard]] const std::optional<config::EventTime>& input_rules() const { return input_rules_; }
  void start(TimePlan& plan) override;
  /// Throws if the bolt has timers that no watermark would fire.
  void recovered(std::uint64_t checkpoint) override;
  /// Whether the end of input would close windows or fire timers.
  [[nodiscard]] bool has_results_at_end() const;
  [[nodiscard]] bool is_settled() const override;
  void close() override;

  /// Of its inputs together, as of its last turn or checkpoint.
  [[nodiscard]] const Watermark& incoming() const { return incoming_; }
  void receive(std::size_t input, const ControlRecord& record);
  /// Whether `begin_turn`, `fire` and `end_turn` do anything.
  [[nodiscard]] bool takes_turns() const { return takes_turns_; }
  /// Takes in what has arrived. True if `fire` has calls to make.
  bool begin_turn(Instant now);
  /// Calls the bolt for a moment, and throws if that fails.
  void fire();
  /// Passes the watermarks on. Returns when it wants its next turn.
  Instant end_turn(Instant now);
  /// Takes the watermark to the end and fires all its timers, and throws if that fails.
  void finish();

  /// What an emit inherits that has no input, and one that has the input or timer of this call.
  [[nodiscard]] Stamp stamp_without_input() const {
    return {outgoing_, is_replaying_ ? nullptr : own_source_};
  }
  [[nodiscard]] Stamp stamp_of_call() const;
  /// Gives the next emit its stamp, in which `time` may replace the inherited time.
  void stamp(const OutputTuple& tuple, Stamp inherited, std::int64_t time = BH_NO_TIME) {
    if (time == BH_NO_TIME) time = emit_time_;
    apply(tuple, {time != BH_NO_TIME ? time : inherited.time, inherited.source});
  }
  /// While it is set, the times of emits are not reported to any source.
  void set_replaying(bool is_replaying) { is_replaying_ = is_replaying; }

  operators::SortedState& open_sorted_state(const bh_state_spec& spec) override;
  operators::TimerSet& open_timers(std::string_view name, OnTimer on_timer) override;
  operators::TimerSet& open_plugin_timers(std::string_view name, std::uint32_t clock,
                                          OnTimer on_timer) override;
  [[nodiscard]] std::int64_t clock_time() const override;
  [[nodiscard]] std::int64_t watermark() const override { return watermark_; }
  void delay_watermark(std::int64_t milliseconds) override { delay_ = milliseconds; }
  const bh_tuple& current_key() override;
  const bh_stream& input_from(std::string_view component) override;
  void declare_input_time(std::int64_t lag, std::int64_t idle, OnWatermark on_watermark) override;
  void report_input_time(std::int64_t time) override;
  void report_late(bool is_passed_on) override;

 private:
  void set_emit_time(std::int64_t time) override {
    // A row would get the time of its input.
    if (time != BH_NO_TIME) gate_.refuse_rows_in_batch();
    emit_time_ = time;
  }
  operators::TimerSet& open_timers(TimerService::Spec spec);
  void take_in_arrivals() override { combine_inputs(setup_.control.clock().now()); }
  void require_opening(std::string_view what) const;
  void combine_inputs(Instant now);
  [[nodiscard]] bool has_due_timers();
  /// Tells times to live how far the timers have been fired.
  void expire_until(std::int64_t time);
  [[nodiscard]] Watermark passed_on();
  void set_behind(bool is_behind);

  InputGate& gate_;
  HeldTuples& held_;
  StateGuard guard_;
  KeepLate keep_late_;
  TimerService timers_;
  bool has_started_ = false;
  bool takes_turns_ = false;
  bool is_replaying_ = false;
  std::uint64_t left_out_ = 0;  ///< late tuples
  std::int64_t delay_ = 0;
  std::int64_t emit_time_ = BH_NO_TIME;
  SourceTimes* own_source_ = nullptr;

  std::optional<config::EventTime> input_rules_;
  std::optional<DeclaredTime> on_input_;
  OnWatermark on_watermark_;
  std::int64_t announced_ = BH_NO_TIME;  ///< to `on_watermark_`
  std::int64_t reported_time_ = BH_NO_TIME;

  std::map<std::uint32_t, InputWatermarks> inputs_;  ///< by slot
  bool has_news_ = false;
  Instant next_look_;
  Watermark incoming_;  ///< for the times of its input
  std::uint64_t held_at_mark_ = 0;
  std::string timers_description_;
  std::string last_timers_description_;
  std::optional<Instant> firing_since_;
  bool is_behind_ = false;

  std::vector<bh_value> key_values_;
  bh_tuple key_{};
};

}  // namespace bulkhead::engine
