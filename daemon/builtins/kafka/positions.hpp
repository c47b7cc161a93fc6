// The Kafka spout's offset in each partition. All its tasks in one worker share these offsets, and
// each task saves all of them, so a partition keeps its offset when the group assigns it to another
// task.
//
// An offset in a checkpoint means nothing in a topic that has been recreated, in another cluster,
// or after a reset of the group. So a group's first commit for a partition has a random number, its
// epoch, as metadata, and each later one repeats that. Offsets can be compared only within one
// epoch.
#pragma once

#include <mutex>

#include "library.hpp"
#include "shared_instance.hpp"

namespace bulkhead::builtins::kafka {

/// Tells a record from another that has the same offset in another topic of that name.
struct Fingerprint {
  std::int64_t offset = -1;
  std::int64_t hash = 0;

  /// Checkpoints store its results, so it must not change.
  static Fingerprint of(const rd_kafka_message_t& message, std::uint64_t cluster);
  bool operator==(const Fingerprint&) const = default;
};

struct PartitionPosition {
  /// 0 if the offset is where to start unless the group has one. Negative if a seek or a restore
  /// has chosen the offset, and then it replaces the group's, which gets the positive number as its
  /// epoch.
  std::int64_t epoch = 0;
  std::int64_t offset = -1;  ///< the first that is still to be dealt with
  Fingerprint last_read;

  bool operator==(const PartitionPosition&) const = default;
};

struct Seek {
  std::int64_t id = 0;
  std::string to;  ///< empty once each partition has its offset
};

/// What a checkpoint holds.
struct SavedPositions {
  std::string group;         ///< empty in the state of the first release
  std::int64_t version = 0;  ///< it grows whenever an epoch changes
  bool has_started = false;  ///< so `start` has had its effect
  /// The topology began without state, although nobody had asked to drop any. It stays set until
  /// the group's offsets have been found to fit that.
  bool began_empty = false;
  Seek seek;
  std::map<Partition, PartitionPosition> partitions;

  /// For older state that is restored: its offsets replace those of the group, as a seek's do, and
  /// they do so also if the group is another.
  void override_group(std::int64_t epoch) {
    group.clear();
    for (auto& [partition, position] : partitions) position.epoch = -epoch;
  }
};

/// Any thread may call it.
class Positions {
 public:
  /// Its offsets only grow within an epoch.
  struct Progress {
    Partition partition;
    std::mutex mutex;                  ///< guards all below
    const void* owner = nullptr;       ///< the consumer that may take its records
    const void* last_owner = nullptr;  ///< the one that `taken` is about
    PartitionPosition done;            ///< as of the last snapshot
    std::int64_t taken = -1;
    std::int64_t to_commit = -1;  ///< it is in a durable checkpoint, whose output is written
    std::int64_t committed = -1;
    bool is_out_of_range = false;
  };

  static std::shared_ptr<Positions> of(const Context& context);

  /// Each task gives what its state has, before any consumer starts.
  void restore(const SavedPositions& saved, const std::string& group);
  /// It stays valid.
  Progress& progress(const Partition& partition);
  std::vector<Progress*> all();
  [[nodiscard]] SavedPositions current();

  /// Gives a partition a position that has nothing to do with the one before.
  void reset(const Partition& partition, const PartitionPosition& position);
  void request_seek(Seek seek);
  void accept_empty_start();
  /// Resets those partitions, and notes that `start` and any seek have had their effect.
  void start_at(const std::map<Partition, PartitionPosition>& starts);

  /// With `is_at_rest`, no task has a record open, so all that has been taken is done.
  SavedPositions snapshot(std::uint64_t checkpoint, bool is_at_rest);
  /// A record that waits for its retry is only in this node's checkpoint. The group's offset stays
  /// before it, so that another node reads it again if this one is lost.
  void hold_back(std::uint64_t checkpoint, const Partition& partition, std::int64_t offset);
  void mark_durable(std::uint64_t checkpoint);
  /// Moves `to_commit` on to the newest checkpoint that is ready for it.
  void release(const Context& context);

  /// Held by a consumer while it decides where partitions start.
  std::mutex placing;

 private:
  struct Checkpoint {
    std::map<Partition, PartitionPosition> positions;
    std::map<Partition, std::int64_t> waiting;
  };

  Progress& progress_locked(const Partition& partition);
  void reset_locked(const Partition& partition, const PartitionPosition& position);
  SavedPositions current_locked();

  std::mutex mutex_;       ///< guards all below, and comes before that of a partition
  SavedPositions header_;  ///< without partitions
  std::map<Partition, Progress> progress_;
  std::map<std::uint64_t, Checkpoint> unreleased_;
  std::uint64_t durable_ = 0;
};

}  // namespace bulkhead::builtins::kafka
