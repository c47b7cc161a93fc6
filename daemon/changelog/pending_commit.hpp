// The output that a partition's tasks have produced since its last checkpoint. None of it reaches
// Kafka before the checkpoint's transaction does.
#pragma once

#include <atomic>
#include <boost/unordered/unordered_flat_map.hpp>
#include <mutex>

#include "daemon/changelog/format.hpp"

namespace bulkhead::changelog {

/// The entries of one state that have changed.
struct StateChanges {
  struct Change {
    std::string value;    ///< as in the changelog; empty for a tombstone
    bool is_new = false;  ///< the changelog lacks the entry, so erasing it needs no tombstone
  };
  /// By the key of an operation.
  using Entries = boost::unordered_flat_map<std::string, Change>;

  LoggedState state;
  Entries entries;
};

struct Changes {
  struct Rows {
    std::string topic;
    std::string encoded;
  };
  struct Chunk {
    TopicPartition to;
    std::string bytes;
  };

  std::vector<Rows> rows;
  std::vector<Chunk> chunks;
  std::vector<StateChanges> states;  ///< every state has one
  Offsets positions;
  std::map<TopicPartition, Fingerprint> last_read;
  std::map<std::string, std::vector<SenderWatermark>> watermarks;
};

/// Any thread may call it.
class PendingCommit {
 public:
  /// `wake` is called when it has become full.
  explicit PendingCommit(std::function<void()> wake) : wake_(std::move(wake)) {}

  /// For a task that prepares a checkpoint.
  template <class Add>
  void add(Add add_to) {
    const std::lock_guard lock(mutex_);
    add_to(changes_);
  }
  /// Once every task has prepared.
  Changes take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(changes_, {});
  }

  /// Tasks count what they hold for the next checkpoint, and take that back when they prepare.
  void count(std::size_t bytes) {
    const std::size_t before = bytes_.fetch_add(bytes, std::memory_order_relaxed);
    const std::size_t limit = limit_.load(std::memory_order_relaxed);
    if (before < limit && before + bytes >= limit) wake_();
  }
  void uncount(std::size_t bytes) { bytes_ -= bytes; }
  void set_limit(std::size_t bytes) { limit_ = bytes; }
  /// The spouts then wait for the next checkpoint.
  [[nodiscard]] bool is_full() const {
    return bytes_.load(std::memory_order_relaxed) >= limit_.load(std::memory_order_relaxed);
  }

  /// For a change that the engine does not see, such as a new watermark to send.
  void want_checkpoint() { wants_checkpoint_ = true; }
  bool take_wish() { return wants_checkpoint_.exchange(false); }

 private:
  std::function<void()> wake_;
  std::atomic<std::size_t> bytes_{0};
  std::atomic<std::size_t> limit_{SIZE_MAX};
  std::atomic<bool> wants_checkpoint_{false};
  std::mutex mutex_;
  Changes changes_;
};

/// One task's share of a PendingCommit's size.
class HeldBytes {
 public:
  explicit HeldBytes(PendingCommit& commit) : commit_(commit) {}
  HeldBytes(const HeldBytes&) = delete;
  HeldBytes& operator=(const HeldBytes&) = delete;
  ~HeldBytes() { clear(); }

  void add(std::size_t bytes) {
    constexpr std::size_t step = 4096;
    uncounted_ += bytes;
    if (uncounted_ < step) return;
    counted_ += uncounted_;
    commit_.count(std::exchange(uncounted_, 0));
  }
  void clear() {
    commit_.uncount(std::exchange(counted_, 0));
    uncounted_ = 0;
  }

 private:
  PendingCommit& commit_;
  std::size_t counted_ = 0;
  std::size_t uncounted_ = 0;
};

}  // namespace bulkhead::changelog
