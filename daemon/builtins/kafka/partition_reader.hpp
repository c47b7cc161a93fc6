// Reads the committed records of one partition, outside any group.
#pragma once

#include "client.hpp"

namespace bulkhead::builtins::kafka {

class PartitionReader {
 public:
  /// It connects as `owner` does, and waits for the cluster until that is stopping.
  PartitionReader(Client& owner, const Partition& partition, std::int64_t offset);
  PartitionReader(const PartitionReader&) = delete;
  PartitionReader& operator=(const PartitionReader&) = delete;
  ~PartitionReader();

  /// Null if the partition has no more for now, or lacks the first offset. Any other error that
  /// librdkafka does not get over by itself is thrown.
  Message next();
  /// The same, but it is also null if nothing comes within a moment.
  Message poll();

 private:
  Message fetch();

  Client& owner_;
  Partition partition_;
  Owned<rd_kafka_t, rd_kafka_destroy> handle_;
  Topic topic_;
};

}  // namespace bulkhead::builtins::kafka
