#pragma once

#include "daemon/engine/checkpoint/participant.hpp"

namespace bulkhead::engine {

/// Puts a task's states into checkpoints. It comes last, since other participants write state.
class StateParticipant final : public Participant {
 public:
  explicit StateParticipant(StateStore& states) : states_(states) {}

  [[nodiscard]] bool is_dirty() const override { return states_.ledger.is_dirty; }
  void prepare(PendingCheckpoint& checkpoint) override;

 private:
  StateStore& states_;
};

}  // namespace bulkhead::engine
