// One task of a bolt. It calls the bolt, and handles the control records, such as checkpoint
// barriers, that reach it.
#pragma once

#include "daemon/engine/runtime/task.hpp"
#include "daemon/engine/watermarks/bolt_time.hpp"

namespace bulkhead::engine {

class BoltTask final : public Task, public host::BoltServices, private InputGate::Listener {
 public:
  explicit BoltTask(const TaskSetup& setup);

  InputGate& gate() { return gate_; }
  [[nodiscard]] const InputGate& gate() const { return gate_; }
  [[nodiscard]] const HeldTuples& held() const { return held_; }
  TaskTime& time() override { return time_; }
  [[nodiscard]] const std::optional<config::EventTime>& input_time() const {
    return time_.input_rules();
  }
  void add_sender(const Task& sender) { senders_.insert(&sender); }

  void open() override;
  bool end_start(std::uint64_t checkpoint) override;
  void begin() override;
  void take_turn() override;
  bool serve_inputs() override { return gate_.serve(); }
  void commit_checkpoint(std::uint64_t checkpoint) override;
  void replay(const DeadLetter& letter) override;

  /// After a drain record: what has kept the task from pausing.
  [[nodiscard]] HeldTuples::Summary undrained() const;
  /// Tries again to pass on a barrier or the end of input. With `force`, it waits no longer.
  void retry_control(bool force);
  /// What such a record is waiting for.
  [[nodiscard]] HeldTuples::Summary control_backlog() const;

  /// What a plain emit is anchored to.
  [[nodiscard]] Links links() const { return gate_.links(); }
  [[nodiscard]] Links links_outside_batch() const { return gate_.links_outside_batch(); }

  // Any thread may call these two.
  void add_statistics(Statistics& total) override;
  [[nodiscard]] bool is_in_call() const override {
    return gate_.is_executing() || Task::is_in_call();
  }

  void emit(Values values) override;
  void emit_with(const bh_emit& request) override;
  bh_batch& batch() override { return gate_.batch(); }
  host::TimeServices& time_services() override { return time_; }
  [[nodiscard]] host::Placement placement() const override;
  std::unique_ptr<bh_held> hold() override;
  void reset_timeout() override;
  void tick_every(std::chrono::milliseconds period) override;
  void dead_letter(const bh_tuple& record, std::uint64_t number, std::string_view reason) override;
  void request_checkpoint() override { context_.control.request(&Requests::checkpoint); }
  [[nodiscard]] std::uint32_t phase() const override { return context_.phase; }

 private:
  /// A dead letter must not be lost because its replay has come too late for its window.
  bool keep_late_replay(std::string_view reason);
  /// Where the input of `execute` comes from. Only a spout on the same thread can be asked.
  [[nodiscard]] std::optional<Position> input_position() const;
  host::Component* component() override { return bolt_.get(); }
  [[nodiscard]] std::uint64_t calls_worth_saving() const override {
    return gate_.executed() + emitter_.emitted().get() + (saves_members_ ? other_calls_ : 0);
  }
  void snapshot_component(std::uint64_t checkpoint) override;
  void on_failure(std::string_view reason) override;
  void on_control(const ControlRecord& record) override;
  void on_watermark(std::size_t input, const ControlRecord& record) override {
    time_.receive(input, record);
  }
  void on_first_stamp() override { emitter_.set_stamp({}); }
  void guard_opening(bool is_keyed, const std::function<void()>& open) override;
  [[nodiscard]] Stamp inherited_stamp(const bh_emit& request) const;
  void send_rows(std::span<const bh_row> rows);
  void advance_time();

  /// Makes a call into the bolt that is not `execute`.
  template <class Call>
  void watch(Call call) {
    if (effects_.watch(call)) held_.assume_effects();
  }
  void run_posted_calls();
  void flush();
  /// Its held tuples and its posted calls.
  [[nodiscard]] HeldTuples::Summary unsettled() const;
  void pass_on(const ControlRecord& record);

  InputGate gate_;
  EffectTracker effects_;
  HeldTuples held_;
  BoltTime time_;
  std::unique_ptr<host::Bolt> bolt_;
  std::set<const Task*> senders_;
  std::uint64_t flushed_at_ = 0;
  std::uint64_t other_calls_ = 0;  ///< ticks, timers and posted calls
  bool has_state_ = false;
  bool saves_members_ = false;  ///< it has written state in `snapshot`
  Instant next_tick_ = Instant::max();
  Duration tick_period_;
  std::optional<ControlRecord> waiting_control_;
  std::uint64_t held_before_barrier_ = 0;
};

}  // namespace bulkhead::engine
