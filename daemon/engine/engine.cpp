#include "daemon/engine/engine.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/engine/bolt_task.hpp"
#include "daemon/engine/spout_task.hpp"

namespace bulkhead::engine {
namespace {

void flush_bolt(Task& task) { static_cast<BoltTask&>(task).catch_up_and_flush(); }
void do_nothing(Task& /*task*/) {}
void pause() { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }

}  // namespace

Engine::Engine(const config::Graph& graph, const Options& options, Surroundings& surroundings)
    : graph_(graph),
      control_(options, surroundings),
      network_(graph, control_),
      first_bolt_(std::ranges::count(graph.vertices, config::Role::spout,
                                     [](const auto& vertex) { return vertex.component.role; })) {}

Outcome Engine::run() {
  Outcome outcome{.end = Outcome::End::stopped};
  try {
    start();
    serve();
    if (wind_down()) outcome.end = Outcome::End::finished;
  } catch (const Interrupted&) {
    outcome.end = Outcome::End::stopped;
  } catch (const std::exception& error) {
    control_.fail(error.what());
  }
  control_.halted = true;
  for (Lane& lane : network_.lanes()) lane.bell().ring();
  for (Lane& lane : network_.lanes()) lane.join();
  if (const auto failure = control_.read().failure) outcome = {Outcome::End::failed, *failure};
  outcome.given_up = control_.given_up;
  return outcome;
}

void Engine::start() {
  for (Lane& lane : network_.lanes()) lane.start();
  // Sources open first, so that a missing input does not cost a sink its old output.
  for (std::size_t vertex = 0; vertex < graph_.vertices.size(); ++vertex) {
    step(vertex, [](Task& task) { task.open(); });
  }
  control_.surroundings.up();
  // Backwards, so that whatever a task emits finds the tasks after it running.
  for (std::size_t vertex = graph_.vertices.size(); vertex-- > 0;) {
    step(vertex, [](Task& task) { task.begin(); });
  }
}

void Engine::serve() {
  const auto is_over = [](const Signals& signals) {
    return signals.open_spouts == 0 || signals.stop_wanted || signals.failure;
  };
  while (!is_over(control_.wait([&](const Signals& s) { return s.flush_wanted || is_over(s); }))) {
    control_.signal([](Signals& signals) { signals.flush_wanted = false; });
    flush();
  }
}

bool Engine::wind_down() {
  for (std::size_t vertex = 0; vertex < first_bolt_; ++vertex) {
    step(vertex, [](Task& task) { static_cast<SpoutTask&>(task).deactivate(); });
  }
  // This ends, since every root is acked, fails or times out.
  for (std::size_t vertex = 0; vertex < first_bolt_; ++vertex) {
    while (step(vertex, do_nothing) > 0) {
      flush();
      pause();
    }
  }
  for (std::size_t vertex = first_bolt_; vertex < graph_.vertices.size(); ++vertex) settle(vertex);
  for (std::size_t vertex = first_bolt_; vertex < graph_.vertices.size(); ++vertex) {
    if (!control_.read().finish_wanted) return false;
    // What the bolts before it emitted from `finish` is input like any other.
    settle(vertex);
    step(vertex, [](Task& task) { static_cast<BoltTask&>(task).finish(); });
  }
  return control_.read().finish_wanted;
}

void Engine::flush() {
  for (std::size_t vertex = 0; vertex < graph_.vertices.size(); ++vertex) {
    step(vertex, vertex < first_bolt_ ? do_nothing : flush_bolt);
  }
}

/// Waits for a bolt's held tuples. An untracked one has no root to time out, so this has to.
void Engine::settle(std::size_t vertex) {
  const auto deadline = Clock::now() + control_.options.settings.message_timeout;
  while (const std::size_t left = step(vertex, flush_bolt)) {
    if (Clock::now() >= deadline) {
      control_.surroundings.log(
          {vertex, 0}, host::Level::warn,
          fmt::format("going on without {} tuples that are still held", left));
      return;
    }
    pause();
  }
}

std::size_t Engine::step(std::size_t vertex, void (*action)(Task&)) {
  unsettled_ = 0;
  for (const auto& task : network_.tasks_of(vertex)) {
    task->lane().submit([this, action, &task = *task] {
      action(task);
      unsettled_ += task.unsettled();
    });
  }
  const Signals signals =
      control_.wait([](const Signals& now) { return now.open_steps == 0 || now.failure; });
  if (signals.failure || Clock::now() >= signals.drain_deadline) throw Interrupted{};
  return unsettled_;
}

void Engine::finish() {
  control_.signal([](Signals& signals) { signals.stop_wanted = true; });
}

void Engine::stop(std::chrono::milliseconds drain) {
  control_.signal([&](Signals& signals) {
    signals.stop_wanted = true;
    signals.finish_wanted = false;
    signals.drain_deadline = std::min(signals.drain_deadline, Clock::now() + drain);
  });
}

std::vector<Statistics> Engine::statistics() const {
  std::vector<Statistics> all(graph_.vertices.size());
  for (std::size_t vertex = 0; vertex < all.size(); ++vertex) {
    for (const auto& task : network_.tasks_of(vertex)) task->add_statistics(all[vertex]);
  }
  return all;
}

}  // namespace bulkhead::engine
