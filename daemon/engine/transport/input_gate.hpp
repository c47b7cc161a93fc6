// The entry through which tuples and control records reach a bolt's task, by a direct call or from
// a channel.
//
// A bolt that takes batches runs through many rows in one call, and its plugin moves the current
// row on. All that concerns one tuple is read from that row, so its key, its anchors and the report
// of a crash are the same as if it had come alone. A tuple that fails or is held ends the call.
#pragma once

#include "daemon/engine/data/task_id.hpp"
#include "daemon/engine/metrics/probe.hpp"
#include "daemon/engine/state/state_store.hpp"
#include "daemon/engine/transport/effect_tracker.hpp"
#include "daemon/engine/transport/emit_buffer.hpp"
#include "daemon/engine/transport/outbox.hpp"
#include "wrappers/host/component.hpp"

namespace bulkhead::engine {

/// Unless a comment says otherwise, it is for the task's thread.
class InputGate {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;

    /// The bolt has failed the tuple that it is executing.
    virtual void on_failure(std::string_view reason) = 0;
    /// The record has come along every input.
    virtual void on_control(const ControlRecord& record) = 0;
    virtual void on_watermark(std::size_t input, const ControlRecord& record) = 0;
    /// The first tuple with a stamp is about to be executed.
    virtual void on_first_stamp() = 0;
  };

  /// Makes a key current for a call that has no input, and whose emits no spout can replay.
  class KeyScope {
   public:
    KeyScope(InputGate& gate, InputTuple& key) : gate_(gate) {
      key.links = gate.no_links();
      gate.key_.set(key);
      gate.has_only_key_ = true;
    }
    KeyScope(const KeyScope&) = delete;
    KeyScope& operator=(const KeyScope&) = delete;
    ~KeyScope() {
      gate_.key_.clear();
      gate_.key_.advance();
      gate_.has_only_key_ = false;
    }

   private:
    InputGate& gate_;
  };

  struct Setup {
    Listener& listener;
    Probe& probe;
    Outbox& outbox;
    RunControl& control;
    StateStore& states;
    Emitter& emitter;
    EmitBuffer::Send send_rows;
  };

  explicit InputGate(Setup setup)
      : probe_(setup.probe),
        outbox_(setup.outbox),
        control_(setup.control),
        listener_(setup.listener),
        states_(setup.states),
        buffer_(key_.batch(), setup.emitter, std::move(setup.send_rows)) {}

  bh_batch& batch() { return key_.batch(); }
  /// Call it before any emit that is no row.
  void flush_emits() {
    if (unjudged_ != nullptr && effects_->is_plain_step()) {
      judge_earlier_rows();
      end_call_after_tuple();
    }
    buffer_.flush();
  }
  /// As EmitBuffer::add.
  bool add_emit(const OutputTuple& tuple) { return buffer_.add(tuple); }
  /// Flushes them, and no further emit of this batch is a row.
  void refuse_rows_in_batch() {
    flush_emits();
    buffer_.close();
  }
  /// It is that of the tuple which is being executed.
  [[nodiscard]] const CurrentKey& key() const { return key_; }

  /// Adds an input, and returns its index. The sender calls this gate if `channel` is null.
  std::uint32_t connect(TaskId sender, const InputTuple& shape, Channel* channel);
  [[nodiscard]] bool has_inputs() const { return !senders_.empty(); }
  // Both are by the inputs' indexes.
  [[nodiscard]] const std::vector<TaskId>& senders() const { return senders_; }
  [[nodiscard]] const std::vector<const bh_stream*>& streams() const { return streams_; }
  /// With `taps_inputs`, a tap shows what the bolt receives, since it emits nothing. `effects` is
  /// null unless it is exactly-once.
  void open(const host::Bolt::Entry& entry, bool taps_inputs, EffectTracker* effects);

  /// Runs the bolt on one tuple. Its failure goes to the listener, and never to the caller.
  void execute(InputTuple& input, const bh_value* values, Links links) {
    input.tuple.values = values;
    input.links = links;
    key_.set_for_call(input);
    if (probe_.is_due()) [[unlikely]] {
      call_observed(input.tuple);
    } else {
      call(input.tuple);
    }
    key_.clear();
  }
  [[gnu::noinline]] void execute_stamped(InputTuple& input, const bh_value* values, Links links,
                                         Stamp stamp);
  /// The same for each row.
  [[gnu::noinline]] void execute_rows(InputTuple& input, std::span<const bh_row> rows,
                                      bool are_stamped);
  [[gnu::noinline]] void receive(const ControlRecord& record, std::size_t input = 0);
  /// Takes what waits in the channels, for a moment. False if there was nothing.
  bool serve();

  /// The tuple that is being executed is not done when the call returns.
  void note_hold() {
    has_held_ = true;
    needs_end_call_ = 1;
    end_call_after_tuple();
  }
  [[nodiscard]] bool has_held() const { return has_held_; }
  [[nodiscard]] bool has_input() const { return key_.is_set() && !has_only_key_; }
  [[nodiscard]] Stamp stamp() const {
    return current_row() != nullptr ? stamp_of(*current_row()) : Stamp{tuple().time, source_};
  }
  [[nodiscard]] const bh_tuple& tuple() const { return key_.input().tuple; }
  /// What a plain emit is anchored to: the input, or outside `execute` the same as `no_links`.
  [[nodiscard]] Links links() const {
    return current_row() != nullptr ? origin_of(*current_row()).links() : links_outside_batch();
  }
  [[nodiscard]] Links links_outside_batch() const { return key_.input().links; }
  /// One link to the root that no spout can replay.
  [[nodiscard]] Links no_links() const { return key_.none().links; }

  // Any thread, and a signal handler, may call the rest.
  [[nodiscard]] bool is_executing() const { return key_.is_set(); }
  /// Counts the calls of `execute` that have neither failed nor held their tuple.
  [[nodiscard]] const Counter& successes() const { return key_.successes(); }
  [[nodiscard]] std::uint64_t executed() const { return successes().get() + other_calls_.get(); }
  [[nodiscard]] std::uint64_t queued_bytes() const;
  [[nodiscard]] std::uint64_t queue_capacity() const;

 private:
  struct QueuedInput {
    InputTuple tuple;
    Channel* channel;
    std::size_t index;
  };

  struct Served {
    std::size_t tuples = 0;
    std::size_t roots = 0;
  };

  /// Null outside a batch.
  [[nodiscard]] const bh_row* current_row() const { return key_.batch().current; }
  /// Has a call for a batch return when the current tuple is done.
  void end_call_after_tuple() {
    if (current_row() != nullptr) batch().end = current_row() + 1;
  }
  [[nodiscard]] bool is_turn_over(Served served) const;
  Served serve_singly(QueuedInput& input);
  Served serve_in_batches(QueuedInput& input);
  Served serve_batch(QueuedInput& input, Frame& first, std::size_t most);
  /// Queues what the rows owe to their roots. Returns the number of new reports.
  std::size_t report(std::span<const bh_row> rows);
  void execute_frame(InputTuple& input, const bh_value* values, Frame& frame);
  void execute_batch(InputTuple& input, std::span<const bh_row> rows);
  /// Returns the first row that the call has left.
  const bh_row* call_for_batch(InputTuple& input, const bh_row* first, const bh_row* end);
  /// Under exactly-once: marks the rows before the current one that have had an effect.
  void judge_earlier_rows();
  void note_stamp() {
    if (!std::exchange(has_had_stamp_, true)) listener_.on_first_stamp();
  }

  void call(const bh_tuple& tuple) {
    const isolation::ContextScope scope(entry_.context);
    const bh_status status = entry_.execute(entry_.self, &tuple);
    if ((status | needs_end_call_) == BH_OK) [[likely]] {
      key_.successes().add();
    } else {
      end_call(status);
    }
  }
  [[gnu::noinline]] void end_call(bh_status status) noexcept;
  [[gnu::noinline]] void call_observed(const bh_tuple& tuple) noexcept;
  /// The call has failed, or has held its tuple. It had that version of the key.
  [[gnu::noinline]] void end_other_call(bh_status status, std::uint64_t version) noexcept;

  CurrentKey key_;
  host::Bolt::Entry entry_;
  bool has_held_ = false;
  bh_status needs_end_call_ = 0;  ///< 1 if the tuple is held, or its effects are tracked
  Probe& probe_;
  EffectTracker* effects_ = nullptr;
  // In a call for a batch under exactly-once: the first row that is not judged, and its first emit.
  const bh_row* unjudged_ = nullptr;
  std::size_t unjudged_emit_ = 0;
  Outbox& outbox_;
  RunControl& control_;
  Listener& listener_;
  StateStore& states_;
  EmitBuffer buffer_;
  Instant served_at_;  ///< the end of the last round
  /// An input has wanted them in the last round. Then no other may take a whole time slice either.
  bool has_short_turns_ = false;
  Counter other_calls_;
  std::vector<QueuedInput> queued_;
  std::vector<TaskId> senders_;
  std::vector<const bh_stream*> streams_;
  SourceTimes* source_ = nullptr;  ///< of the input
  bool has_had_stamp_ = false;
  bool has_only_key_ = false;
  std::size_t controls_received_ = 0;
  bool taps_inputs_ = false;
};

}  // namespace bulkhead::engine
