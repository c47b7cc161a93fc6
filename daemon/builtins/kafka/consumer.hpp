// A member of a consumer group. A thread of its own polls, so the group hears from it however slow
// the topology is. Before it gives a partition up, it waits for what the spout has taken of it to
// be checkpointed, and commits that, so the next owner repeats nothing.
#pragma once

#include <deque>

#include "assignment.hpp"
#include "offset_committer.hpp"

namespace bulkhead::builtins::kafka {

class Consumer final : public Client {
 public:
  struct Fetched {
    /// With an error, it is no record but the end of its partition, behind offsets that have none.
    Message message;
    Positions::Progress* progress = nullptr;
    std::int64_t epoch = 0;
  };

  static Settings settings_for(const Context& context);

  /// `positions_changed` is called on the consumer's thread, when they are worth a checkpoint.
  Consumer(Context& context, Settings settings, Positions& positions,
           std::function<void()> positions_changed);
  /// Every message must be gone by then.
  ~Consumer() override;

  /// Once every task has restored its positions.
  void join();
  /// Its message is null if there is none now, and then the spout is woken for the next.
  Fetched take();

 private:
  /// What the working thread knows of a partition that it fetches.
  struct Fetching {
    Positions::Progress* progress = nullptr;
    std::int64_t next = -1;
  };

  void work();
  void subscribe();
  void receive(Message message);
  void apply_backpressure();
  void set_paused(bool paused);
  [[nodiscard]] bool has_room(double share) const;
  void take_over(rd_kafka_topic_partition_list_t* gained);
  void hand_over(rd_kafka_topic_partition_list_t* lost);
  void await_checkpoint(const std::vector<Positions::Progress*>& leaving);
  void leave();
  void measure() override;
  bool has_match(const std::string& pattern) override;

  Positions& positions_;
  std::function<void()> positions_changed_;
  std::chrono::milliseconds longest_hand_over_;

  // For the working thread.
  Assignment assignment_;
  OffsetCommitter committer_;
  std::map<std::pair<const rd_kafka_topic_t*, std::int32_t>, Fetching> fetching_;
  bool paused_ = false;
  bool is_member_ = false;  ///< from an assignment until the next rebalance begins
  bool needs_rejoin_ = false;

  std::mutex mutex_;  ///< guards all below
  std::condition_variable drained_;
  std::deque<Fetched> ready_;
  std::size_t ready_bytes_ = 0;
};

}  // namespace bulkhead::builtins::kafka
