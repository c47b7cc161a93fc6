// A member of a consumer group. A thread of its own polls, so the group hears from it however slow
// the topology is. Before it gives a partition up, it waits for what the spout has taken of it to
// be checkpointed, and commits that, so the next owner repeats nothing.
//
// An offset in a checkpoint means nothing in a topic that has been made anew, in another cluster,
// or after a reset of the group. So a group's first commit for a partition has a random number, its
// era, as metadata, each later one repeats that, and a checkpointed offset counts only in its own
// era.
#pragma once

#include <deque>

#include "client.hpp"

namespace bulkhead::builtins::kafka {

using Message = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;
/// A topic and one of its partitions.
using Partition = std::pair<std::string, std::int32_t>;

struct Place {
  std::int64_t era = 0;
  std::int64_t offset = -1;  ///< the first that is still to be dealt with
};
using Offsets = std::map<Partition, Place>;

class Consumer final : public Client {
 public:
  /// It goes on from `checkpointed` where that is ahead of what the group has committed.
  Consumer(Context& context, const Offsets& checkpointed);
  /// Every message must be gone by then.
  ~Consumer() override;

  /// A message and its era. It is null if there is none now, and then the spout is woken for the
  /// next.
  std::pair<Message, std::int64_t> take();
  /// These are in a durable checkpoint.
  void commit(const Offsets& offsets);

 private:
  struct Progress {
    bool is_owned = false;
    std::int64_t era = 0;
    std::int64_t taken = -1;
    std::int64_t checkpointed = -1;
    std::int64_t committed = -1;
  };

  static Setup setup_for(const Context& context);
  void poll();
  void apply_backpressure();
  void set_paused(bool paused);
  [[nodiscard]] bool has_room(double share) const;
  void take_over(rd_kafka_topic_partition_list_t* gained);
  bool find_start(rd_kafka_topic_partition_list_t* gained);
  void hand_over(rd_kafka_topic_partition_list_t* lost);
  void commit_due();
  bool commit_now(const Partitions& offsets);
  void measure() override;

  bool starts_at_latest_;
  std::chrono::milliseconds longest_hand_over_;
  bool paused_ = false;
  std::atomic<bool> has_due_{false};
  std::mutex mutex_;  ///< guards all below
  std::condition_variable changed_;
  std::deque<Message> ready_;
  std::size_t ready_bytes_ = 0;
  std::map<Partition, Progress> progress_;
};

}  // namespace bulkhead::builtins::kafka
