// How the thread that conducts a run has tasks act: by handing steps to their lanes. It never
// touches a tuple itself.
#pragma once

#include <algorithm>

#include "daemon/engine/bolt_task.hpp"
#include "daemon/engine/network.hpp"
#include "daemon/engine/spout_task.hpp"

namespace bulkhead::engine {

/// The run has failed, or the drain is out of time.
struct Interrupted {};

class Conductor {
 public:
  Conductor(Control& control, Network& network)
      : control_(control),
        network_(network),
        first_bolt_(std::ranges::count(control.graph.vertices, config::Role::spout,
                                       [](const auto& vertex) { return vertex.component.role; })) {}

  [[nodiscard]] std::size_t first_bolt() const { return first_bolt_; }
  [[nodiscard]] std::size_t size() const { return control_.graph.vertices.size(); }

  /// Has the tasks of the vertices from `first` up to `end` act, at the same time. Returns the sum
  /// of the results, if there are any, once all that they emitted is published.
  template <class Kind, class Action>
  std::size_t step(std::size_t first, std::size_t end, Action action) {
    sum_ = 0;
    for (std::size_t vertex = first; vertex < end; ++vertex) {
      for (const auto& task : network_.tasks_of(vertex)) {
        task->lane().submit([&, action, &task = static_cast<Kind&>(*task)] {
          if constexpr (std::is_void_v<decltype(action(task))>) {
            action(task);
          } else {
            sum_ += action(task);
          }
        });
      }
    }
    const Signals signals =
        control_.wait([](const Signals& now) { return now.open_steps == 0 || now.failure; });
    if (signals.failure || Clock::now() >= signals.drain_deadline) throw Interrupted{};
    return sum_;
  }

  template <class Action>
  std::size_t on_all(Action action) {
    return step<Task>(0, size(), action);
  }
  template <class Action>
  std::size_t on_spouts(Action action) {
    return step<SpoutTask>(0, first_bolt_, action);
  }
  template <class Action>
  std::size_t on_bolt(std::size_t vertex, Action action) {
    return step<BoltTask>(vertex, vertex + 1, action);
  }

  /// In graph order.
  void flush() {
    on_spouts([](Task&) {});
    for (std::size_t vertex = first_bolt_; vertex < size(); ++vertex) {
      on_bolt(vertex, [](BoltTask& task) { task.catch_up_and_flush(); });
    }
  }

  /// Between two looks at something that tells nobody when it changes. It grows with `since`.
  static void pause(Clock::time_point since) {
    using namespace std::chrono_literals;
    std::this_thread::sleep_for(
        std::clamp<Clock::duration>((Clock::now() - since) / 8, 100us, 10ms));
  }

 private:
  Control& control_;
  Network& network_;
  std::size_t first_bolt_;
  std::atomic<std::size_t> sum_{0};
};

}  // namespace bulkhead::engine
