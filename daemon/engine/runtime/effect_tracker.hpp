// Under exactly-once, finds out whether a bolt's work on a tuple could be repeated without harm.
//
// It has an effect if the bolt writes state, emits outside the tuple's tree, or is where the tuple
// ends, as a sink is. A bolt that writes state or emits outside `execute` may collect tuples in its
// members, which the engine cannot see, so from then on each of its tuples counts as an effect.
#pragma once

#include "daemon/engine/acking/held_tuples.hpp"
#include "daemon/engine/state/backend.hpp"

namespace bulkhead::engine {

/// It is for the task's thread.
class EffectTracker {
 public:
  EffectTracker(const InputGate& gate, const Emitter& emitter, const StateLedger& ledger,
                HeldTuples& held)
      : gate_(gate), emitter_(emitter), ledger_(ledger), held_(held) {}

  /// An entry that calls the bolt's, and then marks the tuple's links if it had an effect.
  host::Bolt::Entry wrap(const host::Bolt::Entry& bolt);

  /// An emit that belongs to no tree of a spout's, or to those of held tuples.
  void note_untracked_emit() { ++untracked_emits_; }
  void note_anchored_emit() { ++anchored_emits_; }

  /// Makes a call into the bolt that is not `execute`.
  template <class Call>
  void watch(Call call) {
    const std::uint64_t before = unanchored_work();
    call();
    if (unanchored_work() == before) return;
    collects_ = true;
    held_.assume_effects();
  }

 private:
  [[nodiscard]] std::uint64_t unanchored_work() const {
    return ledger_.writes + emitter_.emitted().get() - anchored_emits_;
  }
  bh_status execute(const bh_tuple* input);

  const InputGate& gate_;
  const Emitter& emitter_;
  const StateLedger& ledger_;
  HeldTuples& held_;
  host::Bolt::Entry bolt_;
  std::uint64_t untracked_emits_ = 0;
  std::uint64_t anchored_emits_ = 0;
  bool is_sink_ = false;
  bool collects_ = false;
};

}  // namespace bulkhead::engine
