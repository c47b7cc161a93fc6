// One node's run of a topology with `changelog: kafka`.
//
// A consumer group assigns the partitions of the changelog topic, and this class runs a Partition
// for each one that is assigned to the node. Once in each checkpoint interval it has them all take
// a checkpoint, and commits those in one transaction: outputs, changed state and input offsets.
//
// Nothing reaches Kafka outside such a transaction, so a rebalance needs no drain. A partition that
// has gone is dropped, and its next owner goes on from its last commit. One that has stayed runs
// on, unless the group's offset for its changelog shows that another node has had it in between.
//
// A transaction that fails ends the run. Its outcome may be unknown, so the memory that went with
// it is of no further use, and the next worker restores what Kafka has.
#pragma once

#include "daemon/changelog/partition.hpp"
#include "daemon/changelog/topic_monitor.hpp"

namespace bulkhead::changelog {

class GroupMember {
 public:
  struct Setup {
    config::PartitionPlan plan;
    engine::Options options;
    engine::EngineHost& host;  ///< as in NodeContext
    std::filesystem::path folder;
    NodeContext::MakeDiskStore make_disk_store;
    std::filesystem::path clients_library;
  };

  struct PartitionReport {
    std::int32_t number = 0;
    Partition::Status status;
    std::optional<std::int64_t> lag;  ///< the offsets of its inputs that it has yet to commit
  };

  struct Report {
    const config::PartitionPlan& plan;
    std::int32_t partition_count = 0;  ///< 0 until it is known
    std::vector<PartitionReport> partitions;
    /// The counters of the partitions that have gone, for each vertex of the plan.
    std::vector<engine::Statistics> departed;
    std::uint64_t given_up = 0;
    std::string trouble;
  };

  explicit GroupMember(Setup setup);

  /// Returns once every partition has ended, and the node has left the group.
  engine::Outcome run();

  // Any thread may call the rest.

  void set_active(bool active);
  void stop(std::chrono::milliseconds drain);
  void tap(std::string_view component, std::int64_t count);
  void dead_letters_changed();
  /// The report is valid only during the call.
  void report(const std::function<void(const Report&)>& take) const;
  [[nodiscard]] std::int32_t partition_count() const { return partition_count_; }

 private:
  using Clock = std::chrono::steady_clock;

  /// False if it is told to stop first.
  bool join();
  engine::Outcome serve();
  /// False until the partitions are those of the group's current assignment.
  bool follow_assignment();
  void take_assignment(const std::vector<std::int32_t>& assigned);
  void drop_partitions(const std::function<bool(std::int32_t, const Partition&)>& is_dropped);
  void remove_old_copies() const;
  [[nodiscard]] std::optional<engine::Outcome> find_outcome(bool is_draining) const;
  void request_checkpoints();
  void commit();
  void announce_if_up(bool has_assignment);
  void set_obstacle(std::string text);
  [[nodiscard]] Offsets committed_positions() const;
  [[nodiscard]] Clock::time_point stop_deadline() const;
  [[nodiscard]] bool is_stopping() const { return stop_deadline() != Clock::time_point::max(); }

  std::filesystem::path clients_library_;
  const std::chrono::milliseconds interval_;
  engine::Doorbell bell_;
  NodeContext node_;
  std::atomic<std::int32_t> partition_count_{0};

  // For the thread that runs it.
  std::unique_ptr<Session> session_;
  std::uint64_t assignment_ = 0;
  const Clock::time_point started_ = Clock::now();
  Clock::time_point last_assigned_ = started_;
  Clock::time_point next_checkpoints_;
  Clock::time_point next_removal_;
  std::optional<Clock::time_point> commit_by_;
  bool is_announced_ = false;

  mutable std::mutex mutex_;  ///< guards the rest; only the running thread changes the first two
  std::map<std::int32_t, std::unique_ptr<Partition>> partitions_;
  std::unique_ptr<TopicMonitor> monitor_;
  std::vector<engine::Statistics> departed_;
  std::uint64_t given_up_by_departed_ = 0;
  bool is_active_;
  Clock::time_point stop_deadline_ = Clock::time_point::max();
  std::string obstacle_;
};

}  // namespace bulkhead::changelog
