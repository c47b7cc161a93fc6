#pragma once

#include <chrono>
#include <cstddef>
#include <string>

namespace bulkhead {
inline namespace sdk2 {

/// How a CheckpointedSink forms its batches, and how many it writes at once.
struct SinkOptions {
  /// A batch is closed when it has reached either.
  std::size_t batch_rows = 1000;
  std::size_t batch_bytes = 1 << 20;
  /// Or this long after its first row, once a writer is free. Under exactly-once a batch waits for
  /// its checkpoint instead.
  std::chrono::milliseconds batch_delay{100};
  /// Batches that wait are joined, up to this size. A later run may join them in another way, so
  /// leave it at 0 if the sink uses `SinkBatch::key`.
  std::size_t joined_bytes = 0;
  /// The threads that call `write`. Only one keeps the rows in order.
  std::size_t writers = 1;
  /// The spouts stop while more is unwritten than the writers work off in about a second. This is
  /// the most, which an outage reaches.
  std::size_t backlog_bytes = 32 << 20;
  /// A name such as a table's. If it has changed, the rows from `finish` count as new.
  std::string destination;
};

}  // namespace sdk2
}  // namespace bulkhead
