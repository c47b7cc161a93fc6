// Chooses the offset at which the Kafka spout starts to read an assigned partition, from the
// checkpoint's offset, the group's offset and the range that the topic still holds. It logs
// whatever is skipped or read again.
#pragma once

#include "client.hpp"
#include "positions.hpp"

namespace bulkhead::builtins::kafka {

/// A request has failed, and may work later.
struct Unanswered {
  std::string text;
};

/// The offset of each partition for a result of `parse_start`. It is -1 if no record is as late as
/// that time. Throws Unanswered.
std::map<Partition, std::int64_t> look_up_offsets(const Client& client,
                                                  const rd_kafka_topic_partition_list_t* partitions,
                                                  std::int64_t which);
/// Both throw Unanswered.
Partitions subscribed_partitions(const Client& client);
Partitions group_offsets(const Client& client, const rd_kafka_topic_partition_list_t* partitions);

/// It is for the working thread of its client. Its calls throw Unanswered, Stopped, or an Error if
/// there is no safe offset.
class Assignment {
 public:
  Assignment(Client& client, Positions& positions);

  /// Before the consumer joins: carries a seek out, or `start` if this is the group's first start.
  void apply_start();
  /// Makes the client the owner of the partitions, and fills in the offsets to fetch from.
  void take_over(rd_kafka_topic_partition_list_t* gained);
  /// For fingerprints. Any thread may call it, once a partition has been taken over.
  [[nodiscard]] std::uint64_t cluster() const { return cluster_; }

 private:
  struct Facts {
    Partition partition;
    PartitionPosition own;
    PartitionPosition group;
    std::int64_t first = 0;  ///< that the topic holds
    std::int64_t end = 0;
    bool is_out_of_range = false;
  };
  struct Decision {
    PartitionPosition position;
    bool needs_commit = false;
    std::string warning;
    bool is_first_start = false;
  };
  enum class Identity : std::uint8_t { same, other, unknown };

  /// Keyed state that starts empty must not go on from where the group has got to.
  void require_unread_topics(const SavedPositions& saved) const;
  std::vector<Facts> gather(const rd_kafka_topic_partition_list_t* partitions);
  Decision decide(const Facts& facts);
  Decision override_group(const Facts& facts);
  Decision decide_without_group(const Facts& facts);
  Identity identify(const std::string& topic);
  void apply(const Facts& facts, const Decision& decision);

  Client& client_;
  Positions& positions_;
  std::int64_t start_;
  bool is_exactly_once_;
  bool is_restored_;
  std::atomic<std::uint64_t> cluster_{0};
  std::map<std::string, Identity> identities_;  ///< by topic, during one `take_over`
};

}  // namespace bulkhead::builtins::kafka
