#include "daemon/engine/runtime/bolt_task.hpp"

#include <fmt/core.h>

#include "daemon/engine/data/stored_tuple.hpp"
#include "daemon/engine/runtime/shortcuts.hpp"
#include "daemon/engine/runtime/spout_task.hpp"
#include "wrappers/host/host_calls.hpp"

namespace bulkhead::engine {

BoltTask::BoltTask(const TaskSetup& setup)
    : Task(setup),
      gate_({*this, emitter_.probe(), executor_.outbox(), context_.control, states_, emitter_,
             std::bind_front(&BoltTask::send_rows, this)}),
      effects_(states_.ledger, emitter_.emitted()),
      held_(context_.acks.router, failures_, gate_.successes(), executor_.outbox(),
            context_.control.clock()),
      time_(time_setup(), gate_, held_, std::bind_front(&BoltTask::guard_opening, this, true),
            std::bind_front(&BoltTask::keep_late_replay, this)),
      tick_period_(definition_.tick) {
  add_participants({&time_});
  states_.use_key(gate_.key());
  context_.bolts.push_back(this);
}

void BoltTask::open() {
  essential("prepare", [this] {
    bolt_ = context_.host.make_bolt(
        id_, {.task = *this, .stream = this, .bolt = this, .table = choose_calls(*this)});
    open_groupings();
    bolt_->open();
    const auto has_fields = [](const Output& output) { return output.stream->field_count > 0; };
    const auto has_routes = [](const Output& output) { return !output.routes.empty(); };
    if (std::ranges::none_of(emitter_.outputs(), has_routes)) effects_.note_sink();
    if (bolt_->has_snapshot_or_flush() || tick_period_.count() > 0) effects_.note_other_calls();
    effects_.start();
    gate_.open(bolt_->entry(), std::ranges::none_of(emitter_.outputs(), has_fields),
               context_.is_exactly_once() ? &effects_ : nullptr);
  });
}

bool BoltTask::end_start(std::uint64_t checkpoint) {
  const bool has_dropped = Task::end_start(checkpoint);
  if (context_.resumption == BH_FINISHED && time_.has_results_at_end()) {
    log_.write(host::Level::warn,
               "the last run emitted the windows and timers that were still open when it finished, "
               "and this run has them again, so their results will repeat");
  }
  if (context_.resumption != BH_FRESH && id_.index == 0 && bolt_->has_finish() && !has_state_) {
    log_.write(host::Level::warn,
               "the bolt overrides finish() and has no state, so finish() will see only the tuples "
               "since this restart; member variables do not survive a restart");
  }
  return has_dropped;
}

void BoltTask::guard_opening(bool is_keyed, const std::function<void()>& open) {
  Task::guard_opening(is_keyed, open);
  has_state_ = true;
  context_.acks.bolts_have_state = true;
  effects_.note_state();
  // Nothing tells which held tuple a later write belongs to.
  held_.assume_effects();
}

host::Placement BoltTask::placement() const {
  host::Placement placement = Task::placement();
  placement.input_tasks = senders_.size();
  return placement;
}

void BoltTask::tick_every(std::chrono::milliseconds period) {
  effects_.note_other_calls();
  if (tick_period_.count() == 0 || period < tick_period_) tick_period_ = period;
  if (is_running_) next_tick_ = std::min(next_tick_, executor_.now() + tick_period_);
}

void BoltTask::begin() {
  Task::begin();
  if (tick_period_.count() > 0) next_tick_ = executor_.now() + tick_period_;
}

void BoltTask::take_turn() {
  if (!is_running_) return;
  if (gate_.serve()) executor_.turn_again();
  if (is_paused_ || !is_running_) return;
  run_posted_calls();
  const Instant now = executor_.now();
  if (now >= next_tick_) {
    ++other_calls_;
    watch([this] { essential("tick", [this] { bolt_->tick(); }); });
    // Missed ticks are not made up for.
    next_tick_ += tick_period_ * ((now - next_tick_) / tick_period_ + 1);
  }
  executor_.turn_by(next_tick_);
  if (time_.takes_turns() && is_running_) advance_time();
}

void BoltTask::advance_time() {
  if (time_.begin_turn(executor_.now())) {
    ++other_calls_;
    watch([this] { essential("on_timer", [this] { time_.fire(); }); });
  }
  if (is_running_) send_control([this] { executor_.turn_by(time_.end_turn(executor_.now())); });
}

void BoltTask::run_posted_calls() {
  if (mailbox_.size() == 0) return;
  ++other_calls_;
  watch([this] { run_posted(); });
}

/// The bolt is flushed only if it has had input since the last time.
void BoltTask::flush() {
  if (!is_running_ || context_.control.is_halted()) return;
  run_posted_calls();
  if (std::exchange(flushed_at_, gate_.executed()) == gate_.executed()) return;
  watch([this] { essential("flush", [this] { bolt_->flush(); }); });
}

void BoltTask::snapshot_component(std::uint64_t checkpoint) {
  const std::uint64_t writes = states_.ledger.writes;
  watch([&] { Task::snapshot_component(checkpoint); });
  saves_members_ = saves_members_ || states_.ledger.writes != writes;
}

void BoltTask::commit_checkpoint(std::uint64_t checkpoint) {
  watch([&] { Task::commit_checkpoint(checkpoint); });
}

void BoltTask::on_control(const ControlRecord& record) {
  using Kind = ControlRecord::Kind;
  if (record.kind == Kind::barrier || record.kind == Kind::end_of_input) {
    waiting_control_ = record;
    held_before_barrier_ = held_.total();
    retry_control(false);
    return;
  }
  flush();
  if (record.kind == Kind::drain) set_paused(held_.size() + mailbox_.size() == 0);
  pass_on(record);
}

HeldTuples::Summary BoltTask::control_backlog() const {
  if (!waiting_control_) return {};
  if (waiting_control_->kind == ControlRecord::Kind::end_of_input) return unsettled();
  // What came out of an earlier bolt's state is in no checkpoint until it has had its effect.
  return held_.unreplayable_among_first(held_before_barrier_);
}

void BoltTask::retry_control(bool force) {
  if (!waiting_control_) return;
  const ControlRecord record = *waiting_control_;
  flush();
  if (control_backlog().count > 0 && !force) return;
  waiting_control_.reset();
  if (context_.control.has_failed()) return;
  if (record.kind == ControlRecord::Kind::barrier) {
    prepare_checkpoint(*context_.barrier_checkpoint);
  } else {
    essential("on_timer", [this] { time_.finish(); });
    if (context_.control.has_failed()) return;
    essential("finish", [this] { bolt_->finish(); });
    set_running(false);
  }
  pass_on(record);
}

void BoltTask::pass_on(const ControlRecord& record) {
  broadcast(record);
  executor_.outbox().publish();
  context_.count_down(context_.open_bolts);
}

HeldTuples::Summary BoltTask::unsettled() const {
  HeldTuples::Summary all = held_.summary();
  all.count += mailbox_.size();
  return all;
}

HeldTuples::Summary BoltTask::undrained() const {
  if (is_paused_) return {};
  HeldTuples::Summary left = unsettled();
  // What it has settled since the drain record may have emitted behind that.
  left.count = std::max<std::size_t>(left.count, 1);
  return left;
}

void BoltTask::on_failure(std::string_view reason) {
  failures_.fail_in_call(links(), executor_.outbox().new_id(), reason, held_.successes());
}

void BoltTask::send_rows(std::span<const bh_row> rows) {
  try {
    emitter_.send_rows(rows);
  } catch (const std::exception& error) {
    // Any of them may be lost, so none of their inputs may be acked.
    for (const bh_row& row : rows) {
      for (Link& link : origin_of(row).links()) link.sum ^= executor_.outbox().new_id();
    }
    fail_run("an emit", error.what());
  }
}

void BoltTask::emit(Values values) {
  gate_.flush_emits();
  const OutputTuple tuple = emitter_.check(0, values);
  if (gate_.add_emit(tuple)) return;
  if (emitter_.is_stamping()) time_.stamp(tuple, time_.stamp_of_call());
  emitter_.send(tuple, links());
}

Stamp BoltTask::inherited_stamp(const bh_emit& request) const {
  const Stamp own = time_.stamp_without_input();
  if ((request.flags & BH_EMIT_ANCHORED) == 0) {
    const Stamp of_call = time_.stamp_of_call();
    return {of_call.time, (request.flags & BH_EMIT_FROM_STATE) != 0 ? own.source : of_call.source};
  }
  // A bolt that holds its inputs may be working on any of them.
  if (request.anchor_count == 0) return gate_.has_held() ? own : time_.stamp_of_call();
  const Stamp of_anchors = HeldTuples::stamp_of({request.anchors, request.anchor_count});
  return {of_anchors.time, of_anchors.source != nullptr ? of_anchors.source : own.source};
}

void BoltTask::emit_with(const bh_emit& request) {
  if ((request.flags & BH_EMIT_TRACKED) != 0)
    throw std::runtime_error("only a spout can emit_tracked");
  gate_.flush_emits();
  const OutputTuple tuple = emitter_.check(request);
  if (request.flags == 0 && gate_.add_emit(tuple)) return;
  if (const std::int64_t time = given_time(request); time != BH_NO_TIME || emitter_.is_stamping())
    time_.stamp(tuple, inherited_stamp(request), time);
  if ((request.flags & BH_EMIT_ANCHORED) != 0) {
    if (request.anchor_count > 0) {
      effects_.note_anchored_emit();
    } else {
      effects_.note_untracked_emit();
    }
    held_.send_anchored({request.anchors, request.anchor_count}, emitter_, tuple);
  } else if ((request.flags & BH_EMIT_FROM_STATE) != 0) {
    effects_.note_untracked_emit();
    emitter_.send(tuple, gate_.no_links());
  } else {
    emitter_.send(tuple, links());
  }
}

std::unique_ptr<bh_held> BoltTask::hold() {
  if (!gate_.has_input()) throw std::runtime_error("only the input of execute can be held");
  gate_.note_hold();
  return held_.hold(gate_.tuple(), links(), gate_.stamp().source);
}

void BoltTask::reset_timeout() {
  if (!gate_.has_input()) throw std::runtime_error("only the input of execute has a timeout");
  context_.acks.router.reset_timeouts(links());
}

void BoltTask::dead_letter(const bh_tuple& record, std::uint64_t number, std::string_view reason) {
  Position position{.offset = number};
  if (gate_.is_executing() && record.values == gate_.tuple().values) {
    // The input's ack must not reach a spout before the checkpoint that holds the dead letter.
    context_.acks.bolts_have_state = true;
    position = input_position().value_or(position);
  }
  DeadLetter letter{.source = position.source_name(),
                    .offset = position.offset,
                    .failed_in = definition_.id.text,
                    .error = std::string(reason)};
  StoredTuple::of(*record.stream, {record.values, record.stream->field_count}, 0)
      .encode(letter.tuple);
  dead_letters_.add(std::move(letter), fmt::format("record {}: {}", position.text(), reason));
}

/// Nothing marks the tuples that a replay leads to, so any may be one until they have timed out.
bool BoltTask::keep_late_replay(std::string_view reason) {
  const Duration timeout = context_.options.settings.message_timeout;
  if (!gate_.has_input() || !context_.dead_letters.has_replayed_since(executor_.now() - timeout))
    return false;
  dead_letter(gate_.tuple(), gate_.executed() + 1, reason);
  return true;
}

std::optional<Position> BoltTask::input_position() const {
  if (links().size() != 1 || !links()[0].root.is_replayable()) return std::nullopt;
  const Root root = links()[0].root;
  const SpoutTask& spout = *context_.spouts[root.spout];
  const Position* position =
      &spout.executor() == &executor_ ? spout.acker().position_of(root) : nullptr;
  return position != nullptr ? std::optional(*position) : std::nullopt;
}

void BoltTask::replay(const DeadLetter& letter) {
  Decoder in(letter.tuple);
  const StoredTuple stored = StoredTuple::decode(in);
  std::vector<bh_text> fields;
  fields.reserve(stored.fields.size());
  for (const std::string& field : stored.fields) fields.push_back(host::text(field));
  const bh_stream stream{sizeof(bh_stream), static_cast<std::uint32_t>(fields.size()),
                         fields.data(), host::text(stored.stream), host::text(definition_.id.text)};
  const bh_tuple tuple{sizeof(bh_tuple), id_.index, stored.values().data(), &stream, BH_NO_TIME};
  const host::Bolt::Entry entry = bolt_->entry();
  time_.set_replaying(true);
  essential("the replay of a dead letter", [&] {
    try {
      host::call_plugin(*entry.context, entry.execute, entry.self, &tuple);
      dead_letters_.remove(letter.id);
    } catch (const std::runtime_error& error) {
      log_.write_throttled(host::Level::error,
                           fmt::format("dead letter {} stays: {}", letter.id, error.what()));
      context_.dead_letters.store()->cancel_replay(letter.id);
    }
  });
  time_.set_replaying(false);
  effects_.forget_emits(0);
}

void BoltTask::add_statistics(Statistics& total) {
  Task::add_statistics(total);
  total.executed += gate_.executed();
  total.failed += failures_.count();
  total.pending += held_.size();
  total.queued_bytes += gate_.queued_bytes();
  total.queue_capacity += gate_.queue_capacity();
}

}  // namespace bulkhead::engine
