// One task of a spout. It polls the spout, and tells it which of its tuples were acked or failed.
#pragma once

#include "daemon/engine/acking/in_flight_limit.hpp"
#include "daemon/engine/runtime/spout_batch.hpp"
#include "daemon/engine/runtime/task.hpp"
#include "daemon/engine/time/time_slice.hpp"

namespace bulkhead::engine {

class SpoutTask final : public Task, public host::SpoutServices, private Acker::Spout {
 public:
  /// Takes the next number in the context's list of spouts.
  explicit SpoutTask(const TaskSetup& setup);

  void open() override;
  bool end_start(std::uint64_t checkpoint) override;
  void take_turn() override;
  void prepare_checkpoint(PendingCheckpoint& checkpoint) override;
  void commit_checkpoint(std::uint64_t checkpoint) override;
  using Task::broadcast;

  /// While it is not active it is not polled, and still hears of its open roots.
  void set_active(bool active);
  /// It is not polled in this run.
  void set_done() { is_done_ = true; }
  /// Before a checkpoint: takes in what has been reported, and delivers the acks.
  void settle();
  /// Posted calls that will still run.
  [[nodiscard]] std::size_t waiting_posts() const { return is_paused_ ? 0 : mailbox_.size(); }
  /// Whether nothing is open, and nothing is about to be emitted.
  [[nodiscard]] bool is_quiet() const {
    return acker_.open_roots() == 0 && (is_idle_ || !may_poll());
  }
  void replay(const DeadLetter& letter) override;
  TaskTime& time() override { return time_; }
  Acker& acker() { return acker_; }
  [[nodiscard]] const Acker& acker() const { return acker_; }

  [[nodiscard]] Position position_in(const bh_emit& request) const {
    return Position::of_emit(request.source, request.offset, request.id, own_source_);
  }
  /// What a plain emit is anchored to.
  [[nodiscard]] static Links links_outside_batch() { return {}; }

  // Any thread may call these two.
  void add_statistics(Statistics& total) override;
  /// How many records a start from the last durable checkpoint may emit again.
  [[nodiscard]] std::uint64_t emitted_since_checkpoint() const {
    return emitter_.emitted().get() - settled_at_commit_;
  }

  void emit(Values values) override;
  void emit_with(const bh_emit& request) override;
  const bh_source& open_source(std::string_view name) override;
  bh_batch& batch() override { return batch_.shared(); }
  host::SourceServices& source_services() override { return batch_.source_services(); }
  void declare_rewinding() override { acker_.declare_rewinding(); }
  void wake() override;
  void poll_after(std::chrono::nanoseconds time) override { wanted_delay_ = time; }
  void enable_retries(std::uint32_t tries) override { acker_.enable_retries(tries); }
  void dead_letter(const bh_emit& record, std::string_view reason) override;
  [[nodiscard]] std::optional<std::uint64_t> oldest_waiting(
      const bh_source* source) const override {
    return acker_.retries().oldest_waiting(source != nullptr ? source : own_source_);
  }
  [[nodiscard]] bool needs_all_input() const override;
  void refuse_shared_input(std::string_view evidence) override;

 private:
  /// The first bolt with keyed state that its tuples can reach, or null.
  [[nodiscard]] const Task* first_keyed_bolt() const;
  host::Component* component() override { return spout_.get(); }
  [[nodiscard]] std::uint64_t calls_worth_saving() const override {
    return emitter_.emitted().get() + acked_.get() + acker_.failures();
  }
  void deliver_acks(std::vector<std::uint64_t>& ids) override;
  void deliver_failure(std::uint64_t id, const Failure& failure) override;
  void stamp_retry(const OutputTuple& tuple, const FailedRecord& record) override;
  std::vector<Failure> explain_timeouts(std::span<const Root> roots) override;

  [[nodiscard]] bool may_emit() const {
    return is_running_ && is_active_ && !is_paused_ && acker_.open_roots() < limit_.get();
  }
  [[nodiscard]] bool may_poll() const {
    return may_emit() && !is_done_ && !acker_.is_saturated() && !context_.dead_letters.is_full() &&
           !time_.is_throttled();
  }
  void poll();
  /// Polls once, or as often as one batch may.
  host::Poll call_spout(TimeSlice& slice);
  [[nodiscard]] Duration delay_of_next_poll();
  void update_open_count();
  void request_flush_if_stalled(bool is_stalled, bool has_just_polled);

  std::unique_ptr<host::Spout> spout_;
  Sources sources_;
  const bh_source* own_source_ = nullptr;  ///< for records without one, if there are several tasks
  Acker acker_;
  InFlightLimit limit_;
  SpoutTime time_{time_setup(), acker_};
  SpoutBatch batch_{{emitter_, acker_, time_, own_source_,
                     [this](std::string_view reason) { fail_run("next_tuple", reason); }}};
  bool emits_batches_ = false;
  std::vector<std::uint64_t> acks_in_call_;
  Counter acked_;
  bool is_active_ = false;
  bool is_idle_ = false;
  bool is_done_ = false;
  bool counts_as_open_ = true;
  bool has_requested_checkpoint_ = false;
  Instant next_poll_;
  Duration idle_delay_{};
  std::optional<Duration> wanted_delay_;  ///< by the spout, in this poll
  Instant next_flush_;
  Duration flush_delay_{};
  std::uint64_t settled_at_prepare_ = 0;

  alignas(cache_line) std::atomic<bool> is_woken_{false};
  std::atomic<std::size_t> open_roots_{0};  ///< as of the last turn
  std::atomic<std::uint64_t> settled_at_commit_{0};
};

}  // namespace bulkhead::engine
