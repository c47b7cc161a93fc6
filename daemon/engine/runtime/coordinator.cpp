#include "daemon/engine/runtime/coordinator.hpp"

#include <fmt/core.h>

namespace bulkhead::engine {
namespace {

using Kind = ControlRecord::Kind;

/// A shorter wait is not worth telling of.
constexpr std::chrono::seconds shortest_shown_wait{3};

}  // namespace

void Coordinator::Backlog::add(const Task& task, const HeldTuples::Summary& held) {
  if (held.count == 0) return;
  unsettled += held.count;
  last_reset = std::max(last_reset, held.last_reset);
  if (holder == nullptr || task.id().vertex > holder->id().vertex) holder = &task;
}

Coordinator::Coordinator(RunContext& context, ExecutionGraph& graph)
    : context_(context), trouble_(context.log, "the topology is no longer waiting for a bolt") {
  for (std::size_t vertex = 0; vertex < graph.size(); ++vertex)
    std::ranges::copy(graph.tasks_of(vertex), std::back_inserter(all_tasks_));
  std::ranges::copy_if(context.bolts, std::back_inserter(bolts_without_input_),
                       [](const BoltTask* bolt) { return !bolt->gate().has_inputs(); });
}

void Coordinator::send(Kind kind) {
  context_.open_bolts = context_.bolts.size();
  step(context_.spouts, [kind, checkpoint = context_.barrier_checkpoint](SpoutTask& task) {
    if (kind == Kind::barrier) {
      task.settle();
      task.prepare_checkpoint(*checkpoint);
      task.set_paused(false);
    }
    task.broadcast({kind});
  });
  step(bolts_without_input_, [kind](BoltTask& task) { task.gate().receive({kind}); });
}

void Coordinator::send_and_wait(Kind kind) {
  send(kind);
  const auto has_passed = [this] { return context_.open_bolts == 0; };
  if (context_.control.wait(has_passed, now() + shortest_shown_wait)) return;
  do {
    // The last one, since those before it may only be waiting for it.
    const auto busy = std::find_if(context_.bolts.rbegin(), context_.bolts.rend(),
                                   [](const BoltTask* bolt) { return bolt->is_in_call(); });
    if (busy == context_.bolts.rend()) continue;
    trouble_.set(fmt::format("checkpoints are waiting for {} to process its queued input",
                             (*busy)->definition().label()),
                 now());
  } while (!context_.control.wait(has_passed, now() + shortest_shown_wait));
  trouble_.set({}, now());
}

void Coordinator::flush() { send_and_wait(Kind::flush); }

void Coordinator::settle_watermarks() {
  struct Progress {
    bool is_settled = true;
    std::uint64_t sent = 0;
  };
  const Instant start = now();
  for (std::optional<std::uint64_t> sent_before; !context_.control.requests().stop;) {
    flush();
    const auto progress = gather<Progress>(all_tasks_, [](Task& task, Progress& all) {
      all.is_settled = all.is_settled && task.time().is_settled();
      all.sent += task.time().sent_count();
    });
    // Otherwise a watermark may lie in a channel, behind the flush.
    if (progress.is_settled && progress.sent == sent_before) return;
    sent_before = progress.sent;
    context_.control.wait([] { return false; }, next_look(start));
  }
}

bool Coordinator::is_dirty() {
  const auto rests_clean = [](Task* task) { return task->executor().rests_clean(); };
  if (std::ranges::all_of(all_tasks_, rests_clean)) return false;
  return gather<bool>(all_tasks_,
                      [](Task& task, bool& any) { any = any || task.needs_checkpoint(); });
}

void Coordinator::pause_spouts() {
  step(context_.spouts, [](Task& task) { task.set_paused(true); });
}

void Coordinator::resume() {
  step(all_tasks_, [](Task& task) { task.set_paused(false); });
}

bool Coordinator::drain(Instant deadline) {
  const Instant start = now();
  return drain_until("a checkpoint", [&](const Backlog& backlog) {
    if (now() >= deadline) return true;
    if (!is_overdue(backlog, start, 2)) return false;
    throw std::runtime_error("no checkpoint can be taken, since " +
                             backlog.holder->definition().label() +
                             " keeps holding untracked tuples");
  });
}

void Coordinator::drain_for_stop() {
  const Instant start = now();
  drain_until("the drain", [&](const Backlog& backlog) {
    if (!is_overdue(backlog, start, 1)) return false;
    warn_of_abandoned(backlog);
    return true;
  });
}

bool Coordinator::drain_until(std::string_view waiter,
                              const std::function<bool(const Backlog&)>& should_stop) {
  const Instant start = now();
  const std::shared_ptr<void> done(nullptr, [this](void*) { trouble_.set({}, now()); });
  for (;;) {
    // A spout can still emit from `ack` and `fail`, behind the drain record.
    const std::uint64_t emitted = emitted_by_spouts();
    send_and_wait(Kind::drain);
    step(context_.spouts, [](SpoutTask& task) { task.settle(); });
    auto backlog = gather<Backlog>(context_.spouts, [](SpoutTask& task, Backlog& all) {
      all.open_roots += task.acker().open_roots();
      all.add(task, {task.waiting_posts()});
    });
    backlog = gather(
        context_.bolts, [](BoltTask& task, Backlog& all) { all.add(task, task.undrained()); },
        backlog);
    check_rewind();
    if (backlog.open_roots + backlog.unsettled == 0 && emitted == emitted_by_spouts()) return true;
    if (should_stop(backlog)) return false;
    show_wait(waiter, backlog, start);
    context_.control.wait([] { return false; }, next_look(start));
  }
}

void Coordinator::prepare_at_rest(PendingCheckpoint& checkpoint) {
  step(all_tasks_, [&checkpoint](Task& task) { task.prepare_checkpoint(checkpoint); });
}

void Coordinator::prepare_in_motion(PendingCheckpoint& checkpoint) {
  step(context_.bolts, [](Task& task) { task.set_paused(false); });
  context_.barrier_checkpoint = &checkpoint;
  send(Kind::barrier);
  await_control("a checkpoint", [](const Backlog& backlog) {
    throw std::runtime_error(backlog.holder->definition().label() +
                             " keeps holding a tuple that no spout can replay");
  });
}

void Coordinator::commit(std::uint64_t checkpoint) {
  step(all_tasks_, [checkpoint](Task& task) { task.commit_checkpoint(checkpoint); });
}

void Coordinator::finish() {
  pause_spouts();
  step(context_.bolts, [](Task& task) { task.set_paused(false); });
  send(Kind::end_of_input);
  await_control("the end of input", [this](const Backlog& backlog) {
    warn_of_abandoned(backlog);
    step(context_.bolts, [vertex = backlog.holder->id().vertex](BoltTask& task) {
      if (task.id().vertex == vertex) task.retry_control(true);
    });
  });
}

void Coordinator::await_control(std::string_view waiter,
                                const std::function<void(const Backlog&)>& overdue) {
  Instant start = now();
  const Task* holder = nullptr;
  const std::shared_ptr<void> done(nullptr, [this](void*) { trouble_.set({}, now()); });
  while (!context_.control.wait([this] { return context_.open_bolts == 0; }, next_look(start))) {
    // Not under the lock of `gather`, since a bolt that passes the record on may wait for others.
    step(context_.bolts, [](BoltTask& task) { task.retry_control(false); });
    const auto backlog = gather<Backlog>(context_.bolts, [](BoltTask& task, Backlog& all) {
      all.add(task, task.control_backlog());
    });
    if (std::exchange(holder, backlog.holder) != backlog.holder) start = now();
    if (is_overdue(backlog, start, 1)) overdue(backlog);
    show_wait(waiter, backlog, start);
  }
}

bool Coordinator::is_overdue(const Backlog& backlog, Instant start, int timeouts) const {
  const Duration patience = timeouts * context_.options.settings.message_timeout;
  return backlog.open_roots == 0 && backlog.unsettled > 0 &&
         now() >= std::max(start, backlog.last_reset) + patience;
}

void Coordinator::show_wait(std::string_view waiter, const Backlog& backlog, Instant start) {
  if (now() - start < shortest_shown_wait || backlog.holder == nullptr) return;
  trouble_.set(fmt::format("{} is waiting for {}, with tuples still held: {}", waiter,
                           backlog.holder->definition().label(), backlog.unsettled),
               now());
}

void Coordinator::warn_of_abandoned(const Backlog& backlog) const {
  context_.host.log(
      backlog.holder->id(), host::Level::warn,
      fmt::format("continuing without {} tuples that are still held", backlog.unsettled));
}

Instant Coordinator::next_look(Instant start) const {
  using namespace std::chrono_literals;
  return now() + std::clamp<Duration>((now() - start) / 8, 100us, 100ms);
}

std::uint64_t Coordinator::emitted_by_spouts() const {
  std::uint64_t total = 0;
  for (SpoutTask* spout : context_.spouts) total += spout->emitter().emitted().get();
  return total;
}

void Coordinator::check_rewind() const {
  if (context_.acks.needs_rewind) throw RewindNeeded{};
}

Outcome Coordinator::prepare_rewind() {
  struct Evidence {
    bool has_verdict = false;
    bool is_quiet = true;
    std::size_t failures = 0;
  };
  const config::Settings& settings = context_.options.settings;
  resume();
  const Instant start = now();
  Evidence evidence;
  for (;;) {
    flush();
    step(context_.spouts, [](SpoutTask& task) { task.settle(); });
    evidence = gather<Evidence>(context_.spouts, [](SpoutTask& task, Evidence& all) {
      all.has_verdict = all.has_verdict || task.acker().poison_records().has_verdict();
      all.is_quiet = all.is_quiet && task.is_quiet();
      all.failures += task.acker().poison_records().failure_count();
    });
    if (evidence.has_verdict || evidence.is_quiet || context_.control.requests().stop ||
        now() - start >= settings.message_timeout)
      break;
    context_.control.wait([] { return false; }, next_look(start));
  }
  const PoisonRecords::Rules rules{
      .is_alone = evidence.failures + context_.acks.failing_records == 1,
      .lone_record_timeout = settings.lone_record_timeout,
      .wall_time = context_.control.clock().wall_time()};
  const auto report = [rules](SpoutTask& task, Outcome& outcome) {
    PoisonRecords::Rules own = rules;
    own.tries = task.acker().retries().tries();
    task.acker().poison_records().report(own, outcome);
  };
  return gather(context_.spouts, report, Outcome{Outcome::End::outage});
}

}  // namespace bulkhead::engine
