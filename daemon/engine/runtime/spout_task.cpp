#include "daemon/engine/runtime/spout_task.hpp"

#include <fmt/core.h>

#include "daemon/engine/runtime/bolt_task.hpp"
#include "daemon/engine/runtime/shortcuts.hpp"

namespace bulkhead::engine {

using namespace std::chrono_literals;

constexpr Duration longest_idle_delay = 25ms;

SpoutTask::SpoutTask(const TaskSetup& setup)
    : Task(setup),
      acker_({context_.acks, *this, definition_, id_.index, executor_.bell(), emitter_, states_,
              sources_, dead_letters_, context_.control, log_}),
      limit_(definition_.max_pending) {
  if (definition_.parallelism > 1) own_source_ = &sources_.open(host::task_source(id_.index));
  add_participants(acker_.participants());
  add_participants({&time_});
  context_.spouts.push_back(this);
  ++context_.open_spouts;
}

void SpoutTask::open() {
  essential("open", [this] {
    spout_ = context_.host.make_spout(
        id_, {.task = *this, .stream = this, .spout = this, .table = choose_calls(*this)});
    open_groupings();
    spout_->open();
    emits_batches_ = spout_->emits_batches();
  });
  if (context_.is_exactly_once() && !acker_.is_rewinding() && id_.index == 0) {
    log_.write(host::Level::warn,
               "the spout has not called declare_rewinding(), so under exactly-once a restart may "
               "repeat or lose its records");
  }
}

bool SpoutTask::end_start(std::uint64_t checkpoint) {
  const bool has_dropped = Task::end_start(checkpoint);
  if (const std::size_t waiting = acker_.retries().queue().records().size())
    log_.write(host::Level::info, fmt::format("records to retry from the checkpoint: {}", waiting));
  return has_dropped;
}

void SpoutTask::set_active(bool active) {
  if (std::exchange(is_active_, active) == active) return;
  next_poll_ = {};
  essential(active ? "activate" : "deactivate",
            [&] { active ? spout_->activate() : spout_->deactivate(); });
}

void SpoutTask::settle() {
  acker_.update(executor_.now());
  acker_.hand_over_to_state();
  acker_.deliver_acks();
}

void SpoutTask::take_turn() {
  if (!is_running_) return;
  const Instant now = executor_.now();
  if (!is_paused_) run_posted();
  acker_.update(now);
  const RetryQueue& retries = acker_.retries().queue();
  if (!retries.empty() && may_emit())
    essential("a retry", [&] { acker_.emit_retries(now, limit_.get()); });
  acker_.deliver_acks();
  if (is_woken_.exchange(false)) next_poll_ = {};
  const bool was_free = may_poll();
  if (was_free && now >= next_poll_) poll();
  if (time_.has_event_time() && is_running_ && !is_paused_)
    send_control([&] { executor_.turn_by(time_.take_turn(now, is_done_)); });

  const auto has_backlog = [](const BoltTask* bolt) { return bolt->gate().queued_bytes() > 0; };
  if (now >= limit_.next_raise() && std::ranges::any_of(context_.bolts, has_backlog))
    limit_.note_backlog(now);
  limit_.update(now, acker_.open_roots(), acker_.closed_roots());
  if (may_poll()) executor_.turn_by(next_poll_);
  if (may_emit() && !retries.empty()) executor_.turn_by(retries.next_due());
  if (acker_.has_acks()) executor_.turn_again();
  if (acker_.open_roots() > 0)
    executor_.turn_by(std::min(acker_.next_timeout_check(), limit_.next_raise()));
  if (context_.dead_letters.is_full()) executor_.turn_by(now + 100ms);
  update_open_count();
  request_flush_if_stalled(!may_poll() && !is_paused_ && acker_.open_roots() > 0, was_free);
  open_roots_.store(acker_.open_roots(), std::memory_order_relaxed);
}

inline host::Poll SpoutTask::call_spout(TimeSlice& slice) {
  Probe& probe = emitter_.probe();
  const bool takes_batch =
      emits_batches_ && !probe.is_tapped() && !acker_.poison_records().has_known();
  if (takes_batch && probe.calls_before_due() > 0) {
    const std::size_t room = limit_.get() - acker_.open_roots();
    const auto [result, polls] = batch_.poll(
        *spout_, std::min<std::size_t>({probe.calls_before_due(), slice.calls_unchecked(), room}));
    probe.count(polls);
    slice.count(polls - 1);
    // It may have been idle only because it has waited for the acks of this batch.
    return result == host::Poll::idle && polls > 1 && acker_.has_acks() ? host::Poll::more : result;
  }
  if (!probe.is_due()) [[likely]]
    return spout_->next_tuple();
  probe.start_timing();
  const host::Poll result = takes_batch ? batch_.poll(*spout_, 1).result : spout_->next_tuple();
  probe.stop_timing();
  return result;
}

Duration SpoutTask::delay_of_next_poll() {
  idle_delay_ = doubled(idle_delay_, 50us, longest_idle_delay);
  if (!wanted_delay_) return idle_delay_;
  // Watermarks go out in its turns, and sources become idle by the time that they are polled for.
  return time_.has_event_time() ? std::min(*wanted_delay_, longest_idle_delay) : *wanted_delay_;
}

[[gnu::flatten]] void SpoutTask::poll() {
  wanted_delay_.reset();
  host::Poll result = host::Poll::more;
  const std::size_t limit = limit_.get();
  std::size_t publish_at = acker_.open_roots() + Outbox::most_roots_unpublished;
  const std::uint64_t emitted = emitter_.emitted().get();
  essential("next_tuple", [&] {
    for (TimeSlice slice(context_.control.clock()); result == host::Poll::more && is_running_ &&
                                                    acker_.open_roots() < limit &&
                                                    slice.has_time();) {
      result = call_spout(slice);
      if (result == host::Poll::more) idle_delay_ = {};
      if (acker_.has_acks()) acker_.deliver_acks();
      if (acker_.open_roots() >= publish_at) {
        executor_.outbox().publish_early();
        publish_at = acker_.open_roots() + Outbox::most_roots_unpublished;
      }
    }
  });
  is_idle_ = result == host::Poll::idle;
  time_.note_poll(executor_.now(), is_idle_, emitter_.emitted().get() != emitted);
  if (is_idle_) {
    next_poll_ = context_.control.clock().now() + delay_of_next_poll();
    // It may be waiting for the acks that are held back.
    if (acker_.defers_acks() && !std::exchange(has_requested_checkpoint_, true))
      context_.control.request(&Requests::checkpoint);
  } else if (result == host::Poll::done) {
    is_done_ = true;
    context_.control.request(&Requests::flush);
  }
}

void SpoutTask::update_open_count() {
  const bool is_open = !is_done_ || acker_.open_roots() > 0 || !acker_.retries().queue().empty();
  if (std::exchange(counts_as_open_, is_open) == is_open) return;
  if (is_open) {
    ++context_.open_spouts;
  } else {
    context_.count_down(context_.open_spouts);
  }
}

/// The roots that a stalled spout waits for may sit in a bolt's batch. The request is repeated,
/// since an asynchronous bolt may pass more on to that one after a flush.
void SpoutTask::request_flush_if_stalled(bool is_stalled, bool has_just_polled) {
  if (!is_stalled || has_just_polled) flush_delay_ = {};
  if (!is_stalled) return;
  if (flush_delay_ == 0s || executor_.now() >= next_flush_) {
    if (flush_delay_ > 0s) context_.control.request(&Requests::flush);
    flush_delay_ = doubled(flush_delay_, 1ms, 100ms);
    next_flush_ = executor_.now() + flush_delay_;
  }
  executor_.turn_by(next_flush_);
}

void SpoutTask::deliver_acks(std::vector<std::uint64_t>& ids) {
  if (ids.empty()) return;
  essential("ack", [&] {
    // `ack` may emit, and so add to the list.
    while (!ids.empty() && is_running_) {
      acks_in_call_.swap(ids);
      ids.clear();
      acked_.add(acks_in_call_.size());
      spout_->ack_all(acks_in_call_);
    }
  });
  ids.clear();
  // It may be idle only because it has waited for these.
  next_poll_ = {};
}

void SpoutTask::deliver_failure(std::uint64_t id, const Failure& failure) {
  if (!is_running_) return;
  is_done_ = false;
  next_poll_ = {};
  idle_delay_ = {};
  const bh_failure raw{sizeof(bh_failure), failure.timed_out ? 1U : 0U,
                       host::text(failure.component), host::text(failure.reason)};
  essential("fail", [&] { spout_->fail(id, raw); });
}

/// It blames the bolt that holds a root, or else the last with a backlog, since those before it may
/// only be waiting for it.
std::vector<Failure> SpoutTask::explain_timeouts(std::span<const Root> roots) {
  std::map<std::uint64_t, const BoltTask*> holders;
  const BoltTask* slowest = nullptr;
  for (const BoltTask* bolt : context_.bolts) {
    for (const std::uint64_t root : bolt->held().roots()) holders[root] = bolt;
    if (bolt->gate().queued_bytes() > 0) slowest = bolt;
  }
  const std::string late = fmt::format(
      "not acked within {} s", config::in_seconds(context_.options.settings.message_timeout));
  std::vector<Failure> failures;
  for (const Root root : roots) {
    const auto holder = holders.find(root.identity());
    const bool is_held = holder != holders.end();
    const BoltTask* bolt = is_held ? holder->second : slowest;
    Failure& failure = failures.emplace_back(Failure{.reason = late});
    if (bolt == nullptr) continue;
    failure.component = bolt->definition().id.text;
    failure.reason += fmt::format("; {} {}", bolt->definition().label(),
                                  is_held ? "still holds it" : "is behind with its input");
  }
  return failures;
}

void SpoutTask::prepare_checkpoint(PendingCheckpoint& checkpoint) {
  Task::prepare_checkpoint(checkpoint);
  has_requested_checkpoint_ = false;
  settled_at_prepare_ = emitter_.emitted().get() - acker_.open_roots();
}

void SpoutTask::commit_checkpoint(std::uint64_t checkpoint) {
  settled_at_commit_ = settled_at_prepare_;
  Task::commit_checkpoint(checkpoint);
}

void SpoutTask::replay(const DeadLetter& letter) {
  essential("the replay of a dead letter", [&] { acker_.retries().replay(letter); });
  update_open_count();
}

const bh_source& SpoutTask::open_source(std::string_view name) {
  const bh_source& source = sources_.open(name);
  time_.add(source);
  return source;
}

void SpoutTask::emit(Values values) {
  batch_.flush();
  const OutputTuple tuple = emitter_.check(0, values);
  if (batch_.add(tuple, nullptr)) return;
  if (emitter_.is_stamping()) time_.stamp(tuple, nullptr, BH_NO_TIME);
  emitter_.send(tuple, {});
}

void SpoutTask::emit_with(const bh_emit& request) {
  if (request.anchor_count > 0) throw std::runtime_error("a spout's emits have no anchors");
  batch_.flush();
  const OutputTuple tuple = emitter_.check(request);
  const bool is_tracked = (request.flags & BH_EMIT_TRACKED) != 0;
  const bh_root root{request.id, request.source, request.offset};
  if (request.flags == BH_EMIT_TRACKED && batch_.add(tuple, &root)) return;
  try {
    if (const std::int64_t time = given_time(request); time != BH_NO_TIME || emitter_.is_stamping())
      time_.stamp(tuple, request.source, time);
  } catch (const std::runtime_error& error) {
    if (!is_tracked) throw;
    acker_.dead_letter(tuple, request.id, position_in(request), error.what());
    return;
  }
  if (is_tracked) {
    batch_.allow_tracked_rows();
    acker_.emit_tracked(tuple, request.id, position_in(request));
  } else {
    emitter_.send(tuple, {});
  }
}

void SpoutTask::stamp_retry(const OutputTuple& tuple, const FailedRecord& record) {
  if (record.time == BH_NO_TIME && !emitter_.is_stamping()) return;
  const bh_source* source = record.position.source;
  time_.stamp_retry(tuple, source != own_source_ ? source : nullptr, record.time);
}

void SpoutTask::dead_letter(const bh_emit& record, std::string_view reason) {
  const std::vector<Output>& outputs = emitter_.outputs();
  if (record.stream >= outputs.size() ||
      record.value_count != outputs[record.stream].stream->field_count)
    throw std::runtime_error("a dead letter needs a value for each field of its stream");
  const bool is_direct = (record.flags & BH_EMIT_DIRECT) != 0;
  acker_.dead_letter({.stream = record.stream,
                      .values = {record.values, record.value_count},
                      .direct_to = is_direct ? record.task_id : 0},
                     record.id, position_in(record), reason);
}

void SpoutTask::wake() {
  is_woken_ = true;
  executor_.bell().ring();
}

const Task* SpoutTask::first_keyed_bolt() const {
  std::set reached{id_.vertex};
  for (const BoltTask* bolt : context_.bolts) {
    const auto leads_to_it = [&](const config::Graph::Edge& edge) {
      return edge.to == bolt->id().vertex && reached.contains(edge.from);
    };
    if (std::ranges::none_of(context_.graph.edges, leads_to_it)) continue;
    if (bolt->has_keyed_state()) return bolt;
    reached.insert(bolt->id().vertex);
  }
  return nullptr;
}

bool SpoutTask::needs_all_input() const {
  return !context_.options.keeps_state_per_node && first_keyed_bolt() != nullptr;
}

void SpoutTask::refuse_shared_input(std::string_view evidence) {
  const Task* keyed = first_keyed_bolt();
  const config::Problem problem{
      config::codes::keyed_state_refused,
      fmt::format("{}: {}, and {} has keyed state, which would get only a part of each key's "
                  "records",
                  definition_.label(), evidence,
                  keyed != nullptr ? keyed->definition().label() : "the topology")};
  context_.control.note_refusal(problem);
  context_.control.fail(problem.text, Outcome::End::refused);
}

void SpoutTask::add_statistics(Statistics& total) {
  Task::add_statistics(total);
  total.acked += acked_.get();
  total.failed += acker_.failures();
  total.pending += open_roots_;
  if (total.trouble.empty()) total.trouble = acker_.retries().trouble();
  if (total.trouble.empty()) total.trouble = time_.trouble();
}

}  // namespace bulkhead::engine
