// What all threads of one run share, and how they tell the conducting thread of a change.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/engine/doorbell.hpp"
#include "daemon/engine/surroundings.hpp"

namespace bulkhead::engine {

class BoltTask;
class SpoutTask;

/// Read and written under the control's lock.
struct Signals {
  std::size_t open_spouts = 0;  ///< not done, or with open roots
  std::size_t open_steps = 0;   ///< handed to lanes and not yet carried out
  bool flush_wanted = false;
  bool stop_wanted = false;
  bool finish_wanted = true;
  Clock::time_point drain_deadline = Clock::time_point::max();
  bool active_wanted = true;
  bool checkpoint_wanted = false;  ///< sooner than its time
  bool news = false;               ///< something here has changed that is no reason to stop
  std::optional<Outcome> failure;
};

class Control {
 public:
  Control(const config::Graph& of, Options given, Surroundings& around)
      : graph(of), options(std::move(given)), surroundings(around), taps(of.vertices.size()) {
    signals_.active_wanted = options.active;
  }

  template <class Change>
  void signal(Change change) {
    const std::lock_guard lock(mutex_);
    change(signals_);
    changed_.notify_all();
  }

  /// Waits until `ready` holds, or that time or the drain's deadline passes. Returns the signals.
  template <class Ready>
  Signals wait(Ready ready, Clock::time_point until = Clock::time_point::max()) {
    std::unique_lock lock(mutex_);
    while (!ready(signals_) && Clock::now() < std::min(until, signals_.drain_deadline)) {
      changed_.wait_until(lock, Clock::time_point(std::min(until, signals_.drain_deadline)));
    }
    return signals_;
  }

  /// Sets a flag, and has the conductor look.
  void raise(bool Signals::* flag) {
    signal([&](Signals& signals) { signals.*flag = signals.news = true; });
  }

  Signals read() {
    const std::lock_guard lock(mutex_);
    return signals_;
  }

  /// Ends the run. The first reason stands.
  void end(Outcome outcome) {
    if (halted) return;
    signal([&](Signals& signals) {
      if (!signals.failure) signals.failure = std::move(outcome);
    });
  }
  void fail(std::string reason) { end({Outcome::End::failed, std::move(reason)}); }

  const config::Graph& graph;
  const Options options;
  Surroundings& surroundings;
  std::vector<std::atomic<std::int64_t>> taps;  ///< by vertex, how many tuples are still wanted
  std::vector<SpoutTask*> spouts;               ///< by the number in a root
  std::vector<BoltTask*> bolts;                 ///< in graph order
  std::uint32_t resumption = BH_FRESH;
  std::atomic<bool> bolts_have_state{false};
  std::atomic<bool> halted{false};
  std::atomic<std::uint64_t> given_up{0};

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  Signals signals_;
};

}  // namespace bulkhead::engine
