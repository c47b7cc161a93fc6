#pragma once

#include "daemon/engine/runtime/coordinator.hpp"

namespace bulkhead::engine {

/// Hands the dead letters that an operator wants replayed to the tasks of their spouts, a few at a
/// time. It is for the coordinator's thread.
class DeadLetterReplayer {
 public:
  DeadLetterReplayer(RunContext& context, Coordinator& coordinator)
      : context_(context), coordinator_(coordinator) {}

  /// Before the first checkpoint, with the id of the one that was restored.
  void recover(std::uint64_t checkpoint);
  /// Does what is due, and returns when more will be. It replays nothing while it is not active.
  Instant poll(bool is_active);
  /// Whether an operator has asked for a replay that is still to come.
  [[nodiscard]] bool is_wanted() const;
  /// Whether the store may have more to replay.
  [[nodiscard]] bool has_more() const { return has_more_; }

 private:
  void hand_out(std::vector<DeadLetter> letters);

  RunContext& context_;
  Coordinator& coordinator_;
  bool has_more_ = false;
  bool needs_refresh_ = false;
  Instant next_refresh_;
};

}  // namespace bulkhead::engine
