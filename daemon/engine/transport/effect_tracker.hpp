// Under exactly-once, finds out whether a bolt's work on a tuple could be repeated without harm.
//
// It has an effect if the bolt writes state, emits outside the tuple's tree, or is where the tuple
// ends, as a sink is. A bolt that writes state or emits outside `execute` may collect tuples in its
// members, which the engine cannot see, so from then on each of its tuples counts as an effect.
#pragma once

#include "daemon/engine/state/backend.hpp"

namespace bulkhead::engine {

/// It is for the task's thread.
class EffectTracker {
 public:
  EffectTracker(const StateLedger& ledger, const Counter& emitted)
      : ledger_(ledger), emitted_(emitted) {}

  /// Once the bolt is prepared. A sink is a bolt whose emits go nowhere.
  void start(bool is_sink) {
    is_sink_ = is_sink;
    seen_writes_ = ledger_.writes;
  }

  /// After each `execute`: marks the tuple's links if it has had an effect.
  void judge(bool has_succeeded, Links links) {
    const bool has_written = std::exchange(seen_writes_, ledger_.writes) != ledger_.writes;
    const bool has_emitted = std::exchange(seen_emits_, emitted_.get()) != emitted_.get();
    const bool ends_here = has_succeeded && !call_.has_held && (is_sink_ || !has_emitted);
    if (has_written || ends_here || collects_ || call_.has_untracked_emit) mark_effect(links);
    call_ = {};
  }

  void note_hold() { call_.has_held = true; }
  /// An emit that is in no spout's tree.
  void note_untracked_emit() { call_.has_untracked_emit = true; }
  /// An emit that is in the trees of held tuples.
  void note_anchored_emit() { ++anchored_emits_; }

  /// Makes a call into the bolt that is not `execute`. True if the bolt may collect tuples.
  template <class Call>
  bool watch(Call call) {
    const std::uint64_t before = unanchored_work();
    call();
    collects_ = collects_ || unanchored_work() != before;
    seen_emits_ = emitted_.get();
    return collects_;
  }

 private:
  [[nodiscard]] std::uint64_t unanchored_work() const {
    return ledger_.writes + emitted_.get() - anchored_emits_;
  }

  const StateLedger& ledger_;
  const Counter& emitted_;
  std::uint64_t seen_writes_ = 0;
  std::uint64_t seen_emits_ = 0;
  struct {
    bool has_held = false;
    bool has_untracked_emit = false;
  } call_;
  bool is_sink_ = false;
  bool collects_ = false;
  std::uint64_t anchored_emits_ = 0;
};

}  // namespace bulkhead::engine
