// What all threads of one run share, and how they tell the conducting thread of a change.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/engine/doorbell.hpp"
#include "daemon/engine/surroundings.hpp"

namespace bulkhead::engine {

class SpoutTask;

struct Options {
  config::Settings settings;
  config::Guarantee guarantee = config::Guarantee::at_least_once;
  config::Limit tuple_bytes = config::Limits{}.tuple_bytes;
};

/// Read and written under the control's lock.
struct Signals {
  std::size_t open_spouts = 0;  ///< not done, or with open roots
  std::size_t open_steps = 0;   ///< handed to lanes and not yet carried out
  bool flush_wanted = false;
  bool stop_wanted = false;
  bool finish_wanted = true;
  Clock::time_point drain_deadline = Clock::time_point::max();
  std::optional<std::string> failure;
};

class Control {
 public:
  Control(const Options& given, Surroundings& around) : options(given), surroundings(around) {}

  template <class Change>
  void signal(Change change) {
    const std::lock_guard lock(mutex_);
    change(signals_);
    changed_.notify_all();
  }

  /// Waits until `ready` holds or the drain's deadline passes, and returns the signals then.
  template <class Ready>
  Signals wait(Ready ready) {
    std::unique_lock lock(mutex_);
    while (!ready(signals_) && Clock::now() < signals_.drain_deadline) {
      const Clock::time_point deadline = signals_.drain_deadline;
      changed_.wait_until(lock, deadline);
    }
    return signals_;
  }

  Signals read() {
    const std::lock_guard lock(mutex_);
    return signals_;
  }

  /// Ends the run. The first reason stands.
  void fail(std::string reason) {
    if (halted) return;
    signal([&](Signals& signals) {
      if (!signals.failure) signals.failure = std::move(reason);
    });
  }

  const Options options;
  Surroundings& surroundings;
  std::vector<SpoutTask*> spouts;  ///< by the number in a root
  std::atomic<bool> halted{false};
  std::atomic<std::uint64_t> given_up{0};

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  Signals signals_;
};

}  // namespace bulkhead::engine
