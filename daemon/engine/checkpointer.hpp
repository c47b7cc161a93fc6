// Takes checkpoints.
//
// The spouts are frozen, and then each bolt in graph order, once it has nothing queued or held.
// With no root open either, nothing is in flight, and the tasks' states are one consistent cut.
// Exactly-once waits for that.
//
// Otherwise, a bolt that holds tuples for long must not hold the stream up. Then the spouts save
// first and go on, and each bolt saves once it has executed what those before it had sent by the
// time that they saved. So a bolt's state is never behind a source's position, only perhaps ahead.
//
// Tasks only serialise their changes. Another thread writes them, while the stream goes on.
#pragma once

#include "daemon/engine/conductor.hpp"
#include "daemon/engine/restore.hpp"

namespace bulkhead::engine {

struct CheckpointSummary {
  std::uint64_t id = 0;    ///< of the last that is durable, or 0
  std::uint64_t time = 0;  ///< in milliseconds since 1970
  std::uint64_t bytes = 0;
  Clock::duration pause{};
  std::string trouble;  ///< why the next cannot be written
};

/// For the conducting thread, apart from `summary`.
class Checkpointer {
 public:
  Checkpointer(Control& control, Network& network, Conductor& conductor)
      : control_(control), network_(network), conductor_(conductor) {}

  /// Before any task has begun: saves what the start has changed.
  void take_first(const Restored& restored);
  /// Does what is due, and returns when more will be.
  Clock::time_point tend();
  /// Returns once it is durable and the tasks have heard so. With BH_FINISHED it saves no state, so
  /// that a later run goes on from before `finish`.
  void take_and_wait(std::uint32_t ending);
  /// Waits for the writer, once the run is halted.
  void join() { writer_ = {}; }

  [[nodiscard]] CheckpointSummary summary() const;

 private:
  void take(std::uint32_t ending);
  bool bring_to_rest();
  void save_in_motion();
  void save(Task& task);
  void write(const std::vector<std::string>& parts);
  void await_commit();
  void commit();
  [[nodiscard]] std::uint64_t sum(std::size_t end, std::uint64_t (Task::*count)() const) const;

  Control& control_;
  Network& network_;
  Conductor& conductor_;
  std::uint64_t id_ = 0;
  bool whole_ = false;
  bool only_heading_ = false;
  bool begun_ = false;
  bool holding_spouts_ = false;
  std::uint64_t activity_ = 0;
  Clock::time_point taken_;

  mutable std::mutex mutex_;  ///< guards these two
  std::vector<std::string> parts_;
  CheckpointSummary summary_;

  std::atomic<bool> written_{false};
  std::jthread writer_;
};

}  // namespace bulkhead::engine
