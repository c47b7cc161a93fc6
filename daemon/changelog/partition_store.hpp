// The checkpoint store of one partition's engine. It restores the partition's state, and commits
// its checkpoints to Kafka.
//
// Kafka's commit is the only commit point. A checkpoint is streamed to the local copy as usual, but
// it is made durable there only once its transaction has been committed.
#pragma once

#include "daemon/changelog/commit_slot.hpp"
#include "daemon/changelog/local_copy.hpp"
#include "daemon/changelog/logged_backend.hpp"
#include "daemon/changelog/node_context.hpp"

namespace bulkhead::changelog {

/// How far a restore has come, in offsets of the changelog.
struct RestoreProgress {
  std::int64_t done = 0;
  std::int64_t total = 0;
};

class PartitionStore final : public engine::CheckpointStore, public engine::Changelog {
 public:
  struct Setup {
    const NodeContext& node;
    std::int32_t partition;
    /// From after the assignment, when no transaction that could still commit them was open.
    const GroupOffsets& group_offsets;
    CommitSlot& slot;
    std::function<void(host::Level, const std::string&)> log;
    /// Gets each step of a restore, and what that waits for. It throws Interrupted to end it.
    std::function<void(RestoreProgress, const std::string& trouble)> progress;
    bool may_use_copy = true;
    bool drops_incompatible_state = false;
  };

  /// It waits for Kafka.
  explicit PartitionStore(Setup setup);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  PendingCommit& pending() { return pending_; }
  /// Whether a restore that has failed so far may work without the local copy.
  [[nodiscard]] bool suspects_copy() const { return copied_ && !has_caught_up_; }

  // These are for the tasks as they open.
  [[nodiscard]] const Marker& restored() const { return marker_; }
  /// Of a spout's topic: the records that retention has deleted before they were read.
  [[nodiscard]] std::vector<std::string> losses_in(const std::string& topic) const;

  engine::StateBackend& log_changes(engine::StateBackend& tables) override;
  void catch_up(const engine::RestoreTarget& target, engine::Restored& restored) override;

  void read(const std::function<void(std::string_view)>& take) override;
  void confirm_newest(std::uint64_t id) override { copy_->checkpoints().confirm_newest(id); }
  [[nodiscard]] bool wants_full() const override { return copy_->checkpoints().wants_full(); }
  void begin(bool full) override;
  void append(std::string_view bytes) override;
  void commit() override;

 private:
  /// Repeats a request until it is answered.
  template <class Request>
  auto ask(Request request);
  /// As `Cluster::offsets_at`, for one partition. It waits for Kafka.
  std::int64_t offset_at(const TopicPartition& partition, std::int64_t time);
  [[nodiscard]] bool is_on_disk() const { return setup_.node.options.disk_cache != nullptr; }
  [[nodiscard]] std::optional<LocalCopy::Position> usable_copy() const;
  [[nodiscard]] std::vector<std::string> own_shapes() const;
  void start_lineage();
  void check_marker(std::int64_t marker_offset) const;
  void check_sizes(const engine::RestoreTarget& target) const;
  void place_source(const TopicPartition& input, const std::string& start, bool is_first_start);
  /// Whether the topic has been deleted and created again since the state read it to `position`.
  /// It refuses the state if that cannot be told.
  bool is_recreated(const TopicPartition& input, std::int64_t position);
  /// Empty if compaction has removed the record.
  std::optional<Fingerprint> fetch(const TopicPartition& input, std::int64_t offset);
  void check_range(const TopicPartition& input, bool is_source);

  Setup setup_;
  TopicPartition changelog_;
  std::filesystem::path folder_;
  RestoreProgress progress_;
  std::int64_t end_ = 0;
  std::optional<LocalCopy::Position> copied_;
  std::unique_ptr<LocalCopy> copy_;
  bool has_caught_up_ = false;
  PendingCommit pending_;
  std::unique_ptr<LoggedBackend> backend_;
  Marker marker_;  ///< the last that is committed
  std::multimap<std::string, std::string> losses_;
  std::optional<engine::CheckpointHeader> header_;  ///< of the checkpoint that is being written
};

}  // namespace bulkhead::changelog
