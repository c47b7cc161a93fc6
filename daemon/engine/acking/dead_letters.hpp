// Carries dead letters from the task that drops a record to the DeadLetterStore.
#pragma once

#include "config/limits.hpp"
#include "daemon/engine/acking/dead_letter_store.hpp"
#include "daemon/engine/checkpoint/participant.hpp"
#include "daemon/engine/control/log.hpp"

namespace bulkhead::engine {

/// What all tasks of a run share. Any thread may call it.
class DeadLetterQueue {
 public:
  /// Without a store, each dead letter is logged with its values.
  DeadLetterQueue(DeadLetterStore* store, config::Limit limit, RunControl& control, Log& log);

  [[nodiscard]] DeadLetterStore* store() const { return store_; }
  /// While it is full no spout is polled. Records that are in flight are still taken.
  [[nodiscard]] bool is_full() const { return is_full_; }
  [[nodiscard]] std::string trouble() const { return trouble_.text(); }
  /// Asks the store for its size. That includes `committed_bytes` which were on their way to it.
  void refresh(std::uint64_t committed_bytes = 0);
  void add_unsaved(std::uint64_t bytes);
  void note_replay(Instant now) { last_replay_ = now; }
  [[nodiscard]] bool has_replayed_since(Instant time) const { return last_replay_.load() >= time; }

  /// Counts the records that this run has given up.
  std::atomic<std::uint64_t> given_up{0};

 private:
  void update_locked();

  DeadLetterStore* store_;
  config::Limit limit_;
  RunControl& control_;
  Trouble trouble_;
  std::atomic<bool> is_full_{false};
  std::atomic<Instant> last_replay_{Instant::min()};
  std::mutex mutex_;  ///< guards the next two
  std::uint64_t stored_bytes_ = 0;
  std::uint64_t unsaved_bytes_ = 0;
};

/// One task's dead letters until the next checkpoint.
class DeadLetterOutbox final : public Participant {
 public:
  DeadLetterOutbox(DeadLetterQueue& queue, RunControl& control, Log& log, std::string component,
                   std::uint32_t task);

  /// Any thread may call it. It fills in the component, task and time. `what` is for the log.
  void add(DeadLetter letter, std::string_view what);
  /// A dead letter is being replayed, and the next checkpoint has it or its effects.
  void remove(std::int64_t id);

  [[nodiscard]] bool is_dirty() const override;
  void prepare(PendingCheckpoint& checkpoint) override;

 private:
  DeadLetterQueue& queue_;
  RunControl& control_;
  Log& log_;
  std::string component_;
  std::uint32_t task_;
  mutable std::mutex mutex_;  ///< guards the next two
  std::vector<DeadLetter> added_;
  std::vector<std::int64_t> removed_;
};

}  // namespace bulkhead::engine
