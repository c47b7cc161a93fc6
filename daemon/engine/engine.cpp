#include "daemon/engine/engine.hpp"

#include <fmt/core.h>

namespace bulkhead::engine {

Engine::Engine(const config::Graph& graph, const Options& options, Surroundings& surroundings)
    : control_(graph, options, surroundings),
      network_(graph, control_),
      conductor_(control_, network_),
      checkpointer_(control_, network_, conductor_) {}

Outcome Engine::run() {
  Outcome outcome{.end = Outcome::End::finished};
  try {
    if (start()) {
      serve();
      if (!wind_down()) outcome.end = Outcome::End::stopped;
    }
  } catch (const Interrupted&) {
    outcome.end = Outcome::End::stopped;
  } catch (const std::exception& error) {
    control_.fail(error.what());
  }
  control_.halted = true;
  for (Lane& lane : network_.lanes()) lane.bell().ring();
  for (Lane& lane : network_.lanes()) lane.join();
  checkpointer_.join();
  outcome = control_.read().failure.value_or(outcome);
  outcome.given_up = control_.given_up;
  return outcome;
}

bool Engine::start() {
  const Restored restored = restore(control_, network_);
  const Heading& last = restored.heading;
  const bool is_same_run = last.run == control_.options.run;
  control_.resumption = last.ending;
  control_.given_up = is_same_run ? last.given_up : 0;
  if (last.ending == BH_FINISHED && is_same_run) {
    control_.surroundings.up();
    return false;
  }
  if (last.ending != BH_FRESH && conductor_.size() > 0) {
    control_.surroundings.log(
        {}, host::Level::info,
        fmt::format("resuming from checkpoint {}{}", last.id,
                    last.ending == BH_FINISHED
                        ? ", as it was before it finished; --fresh starts over"
                        : ""));
  }
  for (Lane& lane : network_.lanes()) lane.start();
  // Sources open first, so that a missing input is the first thing to be told.
  for (std::size_t vertex = 0; vertex < conductor_.size(); ++vertex) {
    conductor_.step<Task>(vertex, vertex + 1, [](Task& task) { task.open(); });
  }
  checkpointer_.take_first(restored);
  control_.surroundings.up();
  // Backwards, so that whatever a task emits finds the tasks after it running.
  for (std::size_t vertex = conductor_.size(); vertex-- > 0;) {
    conductor_.step<Task>(vertex, vertex + 1, [](Task& task) { task.begin(); });
  }
  return true;
}

void Engine::serve() {
  const auto is_over = [](const Signals& signals) {
    return signals.open_spouts == 0 || signals.stop_wanted || signals.failure;
  };
  bool active = false;
  for (;;) {
    Signals now;
    control_.signal([&](Signals& signals) {
      now = signals;
      signals.news = signals.flush_wanted = false;
    });
    if (is_over(now)) return;
    if (std::exchange(active, now.active_wanted) != now.active_wanted) {
      conductor_.on_spouts([active](SpoutTask& task) { task.set_active(active); });
      control_.surroundings.activity_changed(active);
    }
    if (now.flush_wanted) conductor_.flush();
    const Clock::time_point next = checkpointer_.tend();
    control_.wait([&](const Signals& signals) { return signals.news || is_over(signals); }, next);
  }
}

bool Engine::wind_down() {
  conductor_.on_spouts([](SpoutTask& task) { task.set_active(false); });
  // This ends, since every root is acked, fails or times out.
  const Clock::time_point start = Clock::now();
  while (conductor_.on_spouts([](Task& task) { return task.unsettled(); }) > 0) {
    conductor_.flush();
    Conductor::pause(start);
  }
  for (std::size_t vertex = conductor_.first_bolt(); vertex < conductor_.size(); ++vertex)
    settle(vertex);
  if (!control_.read().finish_wanted) {
    checkpointer_.take_and_wait(BH_STOPPED);
    return false;
  }
  if (control_.options.store != nullptr) checkpointer_.take_and_wait(BH_INTERRUPTED);
  for (std::size_t vertex = conductor_.first_bolt(); vertex < conductor_.size(); ++vertex) {
    // What the bolts before it emitted from `finish` is input like any other.
    settle(vertex);
    conductor_.on_bolt(vertex, [](BoltTask& task) { task.finish(); });
  }
  checkpointer_.take_and_wait(BH_FINISHED);
  return true;
}

/// Waits for a bolt's held tuples. An untracked one has no root to time out, so this has to.
void Engine::settle(std::size_t vertex) {
  const Clock::time_point start = Clock::now();
  const auto flush = [](BoltTask& task) {
    task.catch_up_and_flush();
    return task.unsettled();
  };
  while (const std::size_t left = conductor_.on_bolt(vertex, flush)) {
    if (Clock::now() >= start + control_.options.settings.message_timeout) {
      control_.surroundings.log(
          TaskId{vertex, 0}, host::Level::warn,
          fmt::format("going on without {} tuples that are still held", left));
      return;
    }
    Conductor::pause(start);
  }
}

void Engine::set_active(bool active) {
  control_.signal([&](Signals& signals) {
    signals.active_wanted = active;
    signals.news = true;
  });
}

void Engine::finish() { control_.raise(&Signals::stop_wanted); }

void Engine::stop(std::chrono::milliseconds drain) {
  control_.signal([&](Signals& signals) {
    signals.stop_wanted = true;
    signals.finish_wanted = false;
    signals.drain_deadline = std::min(signals.drain_deadline, Clock::now() + drain);
  });
}

void Engine::tap(std::string_view component, std::int64_t count) {
  for (std::size_t vertex = 0; vertex < control_.taps.size(); ++vertex) {
    if (control_.graph.vertices[vertex].component.id.text == component)
      control_.taps[vertex] = count;
  }
}

std::vector<Statistics> Engine::statistics() const {
  std::vector<Statistics> all(conductor_.size());
  for (std::size_t vertex = 0; vertex < all.size(); ++vertex) {
    for (const auto& task : network_.tasks_of(vertex)) task->add_statistics(all[vertex]);
  }
  return all;
}

void positions_in_flight(void (*tell)(void*, std::string_view, const Position&), void* data) {
  const Lane* lane = Lane::current();
  if (lane == nullptr) return;
  // Calls only lead forward, so the last task that is in one is the innermost.
  std::span<const Link> links;
  for (const Task* task : lane->tasks()) {
    if (task->definition().role != config::Role::bolt) continue;
    const auto executing = static_cast<const BoltTask*>(task)->executing();
    if (!executing.empty()) links = executing;
  }
  for (const Link& link : links.first(std::min<std::size_t>(links.size(), 8))) {
    if (link.root == unreplayable) continue;
    const SpoutTask& spout = *lane->control().spouts[link.root.spout];
    if (const Position* position = spout.position_of(link.root))
      tell(data, spout.definition().id.text, *position);
  }
}

}  // namespace bulkhead::engine
