// Under exactly-once, finds out whether a bolt's work on a tuple could be repeated without harm.
//
// A call has an effect if the bolt writes state, or emits outside the tuple's tree. The engine
// cannot see a bolt's members, so it also assumes one:
//  - if a call succeeds, unless the bolt is a plain step that has passed the tuple on;
//  - if a call fails or holds its tuple, and the bolt may later save members as state.
#pragma once

#include "daemon/engine/state/backend.hpp"

namespace bulkhead::engine {

/// It is for the task's thread.
class EffectTracker {
 public:
  EffectTracker(StateLedger& ledger, const Counter& emitted) : ledger_(ledger), emitted_(emitted) {}

  /// Once the bolt is prepared.
  void start() { ledger_.last_write = CurrentKey::no_version; }
  /// Its emits go nowhere.
  void note_sink() { is_plain_step_ = false; }
  void note_state() {
    has_state_ = true;
    update();
  }
  /// It has calls in which it could save or emit what it has collected: snapshot, flush or tick.
  void note_other_calls() {
    has_other_calls_ = true;
    update();
  }

  /// Whether a call that succeeds has no effect if it has passed its tuple on.
  [[nodiscard]] bool is_plain_step() const { return is_plain_step_; }
  /// The emits so far are not those of the tuple that is judged next. `buffered` emits have not
  /// been counted yet.
  void forget_emits(std::size_t buffered) { seen_emits_ = emitted_.get() + buffered; }

  // After `execute`, each of these two marks the tuple's links if it has had an effect.
  void judge_success(Links links, std::size_t buffered) {
    const std::uint64_t emits = emitted_.get() + buffered;
    if (!is_plain_step_ || std::exchange(seen_emits_, emits) == emits ||
        std::exchange(untracked_emit_, CurrentKey::no_version) != CurrentKey::no_version)
      mark_effect(links);
  }
  /// `version` is that of the current key during the call.
  void judge_failure_or_hold(Links links, std::size_t buffered, std::uint64_t version) {
    const bool has_untracked_emit =
        std::exchange(untracked_emit_, CurrentKey::no_version) == version;
    if (collects_ || ledger_.last_write == version || has_untracked_emit) mark_effect(links);
    forget_emits(buffered);
  }

  /// An emit that is in no spout's tree.
  void note_untracked_emit() { untracked_emit_ = ledger_.key->version(); }
  /// An emit that is in the trees of held tuples.
  void note_anchored_emit() { ++anchored_emits_; }

  /// Makes a call into the bolt that is not `execute`. True if the bolt may collect tuples.
  template <class Call>
  bool watch(Call call) {
    const std::uint64_t before = unanchored_work();
    call();
    collects_ = collects_ || unanchored_work() != before;
    is_plain_step_ = is_plain_step_ && !collects_;
    forget_emits(0);
    return collects_;
  }

 private:
  [[nodiscard]] std::uint64_t unanchored_work() const {
    return ledger_.writes + emitted_.get() - anchored_emits_;
  }

  void update() {
    is_plain_step_ = false;
    collects_ = collects_ || (has_state_ && has_other_calls_);
  }

  StateLedger& ledger_;
  const Counter& emitted_;
  std::uint64_t seen_emits_ = 0;
  std::uint64_t untracked_emit_ = CurrentKey::no_version;  ///< the key's version at the last one
  bool is_plain_step_ = true;
  bool has_state_ = false;
  bool has_other_calls_ = false;
  bool collects_ = false;
  std::uint64_t anchored_emits_ = 0;
};

}  // namespace bulkhead::engine
