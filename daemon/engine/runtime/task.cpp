#include "daemon/engine/runtime/task.hpp"

#include <fmt/format.h>

#include "daemon/engine/watermarks/combined_watermark.hpp"

namespace bulkhead::engine {
namespace {

constexpr std::chrono::milliseconds sweep_period{100};

}  // namespace

void Statistics::add_counters(const Statistics& other) {
  executed += other.executed;
  emitted += other.emitted;
  acked += other.acked;
  failed += other.failed;
  busy_nanoseconds += other.busy_nanoseconds;
  std::ranges::transform(timings.samples, other.timings.samples, timings.samples.begin(),
                         std::plus());
  timings.sampled_nanoseconds += other.timings.sampled_nanoseconds;
  for (const auto& [name, value] : other.metrics.values) {
    if (!other.metrics.gauges.contains(name)) metrics.values[name] += value;
  }
}

void Statistics::add(const Statistics& other) {
  add_counters(other);
  state_keys += other.state_keys;
  state_bytes += other.state_bytes;
  queued_bytes += other.queued_bytes;
  queue_capacity += other.queue_capacity;
  pending += other.pending;
  for (const std::string& name : other.metrics.gauges) {
    metrics.gauges.insert(name);
    metrics.values[name] += other.metrics.values.at(name);
  }
  if (trouble.empty()) trouble = other.trouble;
  if (!other.watermark) return;
  CombinedWatermark combined(BH_NO_TIME);
  if (watermark) combined.add(*watermark);
  combined.add(*other.watermark);
  watermark = combined.result();
}

Task::Task(const TaskSetup& setup)
    : id_(setup.id),
      definition_(setup.component),
      context_(setup.context),
      executor_(setup.executor),
      emitter_({id_.vertex, id_.index, context_.options.limits.tuple_bytes, executor_.outbox(),
                [this](Links links, std::string_view reason) {
                  failures_.fail_in_call(links, executor_.outbox().new_id(), reason,
                                         {&emitter_.emitted()});
                },
                context_.control.clock(), context_.taps[id_.vertex],
                std::bind_front(&EngineHost::tapped, &context_.host, id_)}),
      states_(context_.state_backend, {definition_.id.text, definition_.parallelism, id_.index},
              setup.key_shape, context_.options.restore.drop_incompatible),
      log_(context_.control, std::bind_front(&EngineHost::log, &context_.host, id_)),
      failures_(definition_, context_.acks.router, context_.control, log_),
      mailbox_(executor_.bell(), log_),
      dead_letters_(context_.dead_letters, context_.control, log_, definition_.id.text, id_.index),
      trouble_(log_, "working again"),
      participants_{this, &dead_letters_, &state_participant_} {
  states_.belongs_to_spout = definition_.role == config::Role::spout;
  states_.ledger.keeps_changes = context_.options.store != nullptr;
  states_.ledger.now = context_.control.clock().wall_time();
}

void Task::add_participants(const std::vector<Participant*>& first) {
  participants_.insert(participants_.begin(), first.begin(), first.end());
}

host::TaskRange Task::tasks_of(std::string_view component) const {
  std::uint32_t first = 1;
  for (const auto& vertex : context_.graph.vertices) {
    if (vertex.component.id.text == component) return {first, vertex.component.parallelism};
    first += vertex.component.parallelism;
  }
  throw std::runtime_error(fmt::format("no spout or bolt has the id \"{}\"", component));
}

host::Placement Task::placement() const {
  const auto own = context_.own_resumptions.find(definition_.id.text);
  return {context_.graph.first_task_id(id_.vertex) + id_.index, 0,
          own != context_.own_resumptions.end() ? own->second : context_.resumption};
}

host::State& Task::open_state(const bh_state_spec& spec) {
  host::State* state = nullptr;
  guard_opening(spec.scope == BH_KEYED_STATE, [&] { state = &states_.open(spec); });
  return *state;
}

void Task::guard_opening(bool is_keyed, const std::function<void()>& open) {
  try {
    if (is_keyed && context_.options.refuses_keyed_state) {
      throw StateRefused({config::codes::keyed_state_refused,
                          "it has keyed state, and each node would keep its own values for a key"});
    }
    open();
    if (is_keyed) has_keyed_state_ = true;
  } catch (const StateRefused& refusal) {
    // Only its text comes back through the component.
    context_.control.note_refusal(refusal.problem());
    context_.has_refused_state = true;
    throw;
  }
}

void Task::open_groupings() {
  for (Output& output : emitter_.outputs()) {
    for (Route& route : output.routes) {
      if (!route.edge->custom) continue;
      route.custom = context_.host.make_grouping(*route.edge->custom, id_.index, *this);
      route.custom->open();
    }
  }
}

bool Task::end_start(std::uint64_t checkpoint) {
  try {
    const bool has_dropped = states_.end_start();
    for (Participant* participant : participants_) participant->recovered(checkpoint);
    return has_dropped;
  } catch (const std::runtime_error& error) {
    context_.control.note_refusal(config::problem_of(error));
    context_.control.fail(error.what(), Outcome::End::refused);
    return false;
  }
}

void Task::set_running(bool running) {
  is_running_ = running;
  emitter_.set_open(running);
}

void Task::begin_turn() {
  const Instant now = executor_.now();
  emitter_.probe().refresh(now);
  states_.ledger.now = executor_.wall_time();
  ++states_.ledger.turns;
  if (now >= next_sweep_) {
    next_sweep_ = now + sweep_period;
    can_expire_ = states_.sweep();
  }
  if (can_expire_) executor_.turn_by(next_sweep_);
}

bool Task::needs_checkpoint() const {
  return std::ranges::any_of(participants_, &Participant::is_dirty);
}

void Task::prepare_checkpoint(PendingCheckpoint& checkpoint) {
  for (Participant* participant : participants_) participant->prepare(checkpoint);
}

void Task::commit_checkpoint(std::uint64_t checkpoint) {
  for (Participant* participant : participants_) participant->commit(checkpoint);
}

void Task::prepare(PendingCheckpoint& checkpoint) {
  snapshot_component(checkpoint.header.id);
  calls_saved_ = calls_worth_saving();
}

void Task::snapshot_component(std::uint64_t checkpoint) {
  essential("snapshot", [&] { component()->snapshot(checkpoint); });
}

void Task::commit(std::uint64_t checkpoint) {
  essential("committed", [&] { component()->committed(checkpoint); });
}

/// A task that has its thread to itself reaches every other through a channel.
std::vector<std::uint32_t> Task::emit_and_trace(const bh_emit& request) {
  return emitter_.trace([&] { emit_with(request); });
}

void Task::broadcast(const ControlRecord& record) {
  send_control([&] { emitter_.broadcast(record); });
}

void Task::run_posted() {
  if (mailbox_.size() > 0) essential("a posted call", [this] { mailbox_.run(); });
}

void Task::close() {
  set_running(false);
  mailbox_.close();
  log_.flush();
  time().close();
  try {
    for (const Output& output : emitter_.outputs()) {
      for (const Route& route : output.routes) {
        if (route.custom) route.custom->close();
      }
    }
    if (component() != nullptr) component()->close();
  } catch (const std::exception& error) {
    log_.write(host::Level::error, fmt::format("failed while closing: {}", error.what()));
  }
}

void Task::fail_run(std::string_view call, std::string_view reason) {
  set_running(false);
  context_.control.fail(fmt::format("{} failed in {}: {}", definition_.label(), call, reason),
                        context_.has_refused_state ? Outcome::End::refused : Outcome::End::failed);
}

void Task::fail_topology(std::string_view reason) {
  context_.control.fail(fmt::format("{} failed: {}", definition_.label(), reason));
}

void Task::give_up(std::string_view what) {
  dead_letters_.add({.error = std::string(what)}, what);
  // Any thread may call this, and only an executor that is awake asks for a checkpoint.
  executor_.bell().ring();
}

void Task::add_statistics(Statistics& total) {
  total.emitted += emitter_.emitted().get();
  total.state_keys += states_.ledger.keys.get();
  total.state_bytes += states_.ledger.bytes.get();
  total.busy_nanoseconds += busy_.get();
  emitter_.probe().add_to(total.timings);
  metrics_.add_to(total.metrics);
  if (total.trouble.empty()) total.trouble = trouble_.text();
}

}  // namespace bulkhead::engine
