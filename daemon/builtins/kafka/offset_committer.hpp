// Commits a consumer's offsets to its group, without blocking the consumer's polling.
#pragma once

#include "client.hpp"
#include "positions.hpp"

namespace bulkhead::builtins::kafka {

/// Zero if Bulkhead has not committed this offset.
std::int64_t epoch_of(const rd_kafka_topic_partition_t& item);
/// Whether the offset is where `start` has put the group, so that nobody has read what is before
/// it.
bool is_first_start(const rd_kafka_topic_partition_t& item);
/// Adds an offset to commit.
void add_offset(const Partitions& list, const Partition& partition, std::int64_t epoch,
                std::int64_t offset, bool is_first_start = false);
/// Commits those offsets, and waits for the answer.
ErrorCode commit_and_wait(const Client& client, const Partitions& offsets);

/// It is for the working thread of its client, and commits the partitions which that owns.
class OffsetCommitter {
 public:
  OffsetCommitter(Client& client, Positions& positions)
      : client_(client), positions_(positions), answers_(rd_kafka_queue_new(client.handle())) {}

  /// Takes the answer to the last commit, and starts the next if one is due.
  void poll();
  /// Commits what is due, and waits for the answer.
  void flush();

 private:
  Partitions due();
  void note_success(const rd_kafka_topic_partition_list_t* offsets);

  Client& client_;
  Positions& positions_;
  Queue answers_;
  Partitions in_flight_;
  Clock::time_point next_attempt_;
  std::optional<Clock::time_point> unconfirmed_since_;
  ErrorCode last_error_ = no_error;
};

}  // namespace bulkhead::builtins::kafka
