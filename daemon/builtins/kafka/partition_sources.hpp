// Reports the status of each partition of a Kafka spout task to the worker, which keeps a watermark
// for each. It also holds back the partitions that are far ahead in event time.
#pragma once

#include "consumer.hpp"

namespace bulkhead::builtins::kafka {

/// It is for the task's own thread.
class PartitionSources {
 public:
  PartitionSources(Context& context, Consumer& consumer, Positions& positions)
      : context_(context), statuses_(context), consumer_(consumer), positions_(positions) {}

  /// Takes the consumer's next record or end of a partition, and notes it.
  Fetched take();

 private:
  struct Source {
    const bh_source* handle = nullptr;
    SourceStatus status = SourceStatus::finished;
    std::uint64_t records = 0;
    /// Where its committed records end, while all of those have been taken.
    std::optional<std::int64_t> stable_end;
  };

  /// A partition is not caught up while an open transaction holds its later records back.
  void note_end(Positions::Progress* partition, const Source& source);
  /// No message tells that such a transaction has begun.
  void check_ends();
  void follow_assignment();
  void set_status(Positions::Progress* partition, SourceStatus status);
  void release_held();

  Context& context_;
  SourceStatuses statuses_;
  Consumer& consumer_;
  Positions& positions_;
  std::map<Positions::Progress*, Source> sources_;
  std::set<Positions::Progress*> held_;
  std::optional<std::uint64_t> rebalances_;
  std::optional<bool> knows_all_;
  std::uint64_t takes_ = 0;
  Clock::time_point next_end_check_;
};

}  // namespace bulkhead::builtins::kafka
