#include "partition_sources.hpp"

namespace bulkhead::builtins::kafka {
namespace {

constexpr std::uint64_t records_between_checks = 256;
constexpr std::chrono::milliseconds end_check_period{50};

}  // namespace

Fetched PartitionSources::take() {
  follow_assignment();
  ++takes_;
  if (takes_ % records_between_checks == 0) {
    release_held();
    check_ends();
  }
  Fetched fetched = consumer_.take();
  if (!fetched.message) {
    release_held();
    check_ends();
    return fetched;
  }
  Source& source = sources_[fetched.progress];
  if (fetched.message->err != no_error) {
    source.stable_end = fetched.message->offset;
    note_end(fetched.progress, source);
    return fetched;
  }
  source.stable_end.reset();
  set_status(fetched.progress, SourceStatus::reading);
  ++source.records;
  if (source.records % records_between_checks == 0 && statuses_.is_ahead(source.handle)) {
    held_.insert(fetched.progress);
    consumer_.set_held(fetched.progress, true);
  }
  return fetched;
}

void PartitionSources::note_end(Positions::Progress* partition, const Source& source) {
  if (!source.stable_end) return;
  const bool is_blocked =
      high_watermark(consumer_.handle(), partition->partition) > *source.stable_end;
  set_status(partition, is_blocked ? SourceStatus::reading : SourceStatus::caught_up);
}

void PartitionSources::check_ends() {
  const Clock::time_point now = Clock::now();
  if (now < next_end_check_) return;
  next_end_check_ = now + end_check_period;
  for (const auto& [partition, source] : sources_) note_end(partition, source);
}

void PartitionSources::follow_assignment() {
  // While the brokers are away, a quiet partition may well have records.
  const bool knows_all = consumer_.is_assigned() && consumer_.is_reachable();
  const std::uint64_t rebalances = consumer_.rebalances();
  if (std::exchange(rebalances_, rebalances) != rebalances) {
    for (Positions::Progress* partition : positions_.all()) {
      std::unique_lock lock(partition->mutex);
      const bool is_own = partition->owner == static_cast<Client*>(&consumer_);
      lock.unlock();
      if (!is_own) {
        set_status(partition, SourceStatus::finished);
        sources_[partition].stable_end.reset();
        held_.erase(partition);
      } else if (sources_[partition].status == SourceStatus::finished) {
        set_status(partition, SourceStatus::reading);
      }
    }
  }
  if (std::exchange(knows_all_, knows_all) != knows_all)
    statuses_.set(nullptr, knows_all ? SourceStatus::finished : SourceStatus::reading);
}

void PartitionSources::set_status(Positions::Progress* partition, SourceStatus status) {
  Source& source = sources_[partition];
  if (std::exchange(source.status, status) == status) return;
  if (source.handle == nullptr) source.handle = context_.source(name_of(partition->partition));
  statuses_.set(source.handle, status);
}

void PartitionSources::release_held() {
  std::erase_if(held_, [this](Positions::Progress* partition) {
    if (statuses_.is_ahead(sources_[partition].handle)) return false;
    consumer_.set_held(partition, false);
    return true;
  });
}

}  // namespace bulkhead::builtins::kafka
