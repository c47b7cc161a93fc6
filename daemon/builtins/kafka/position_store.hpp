// Stores the Kafka spout's offsets in the state of one task.
#pragma once

#include "positions.hpp"

namespace bulkhead::builtins::kafka {

/// It is for the task's thread.
class PositionStore {
 public:
  explicit PositionStore(Context& context)
      : header_(context.state<Header>("start", {.disposable = true})),
        began_empty_(context.state<bool>("began-empty", {.disposable = true})),
        touches_(context.state<std::int64_t>("touches", {.disposable = true})),
        offsets_(context.table<Key, Pair>("offsets", {.disposable = true})),
        fingerprints_(context.table<Key, Pair>("fingerprints", {.disposable = true})) {
    std::tie(saved_.group, saved_.version, saved_.has_started, saved_.seek.id, saved_.seek.to) =
        header_.get();
    saved_.began_empty = began_empty_.get();
    offsets_.for_each([this](const Key& key, const Pair& stored) {
      PartitionPosition& position = saved_.partitions[{std::get<0>(key), std::get<1>(key)}];
      std::tie(position.epoch, position.offset) = stored;
    });
    fingerprints_.for_each([this](const Key& key, const Pair& stored) {
      Fingerprint& last = saved_.partitions[{std::get<0>(key), std::get<1>(key)}].last_read;
      std::tie(last.offset, last.hash) = stored;
    });
  }

  [[nodiscard]] const SavedPositions& saved() const { return saved_; }

  void save(const SavedPositions& now) {
    for (const auto& [partition, position] : saved_.partitions) {
      if (now.partitions.contains(partition)) continue;
      offsets_.erase(partition);
      fingerprints_.erase(partition);
    }
    for (const auto& [partition, position] : now.partitions) {
      if (saved_.partitions[partition] == position) continue;
      offsets_.set(partition, {position.epoch, position.offset});
      fingerprints_.set(partition, {position.last_read.offset, position.last_read.hash});
    }
    if (saved_.began_empty != now.began_empty) began_empty_.set(now.began_empty);
    saved_ = now;
    header_.set({now.group, now.version, now.has_started, now.seek.id, now.seek.to});
  }

  /// Changes the state, since no checkpoint is taken while nothing changes.
  void touch() { touches_.set(touches_.get() + 1); }

 private:
  using Header = std::tuple<std::string, std::int64_t, bool, std::int64_t, std::string>;
  using Key = std::tuple<std::string, std::int32_t>;
  using Pair = std::tuple<std::int64_t, std::int64_t>;

  State<Header> header_;
  State<bool> began_empty_;
  State<std::int64_t> touches_;
  Table<Key, Pair> offsets_;
  Table<Key, Pair> fingerprints_;
  SavedPositions saved_;
};

}  // namespace bulkhead::builtins::kafka
