#pragma once

#include "daemon/engine/checkpoint/participant.hpp"

namespace bulkhead::engine {

/// Acks that wait for a durable checkpoint. A queue deletes what is acked, and a crash would then
/// lose the record's effect on state.
class DeferredAcks final : public Participant {
 public:
  /// It acks the ids, and empties the list.
  using Deliver = std::function<void(std::vector<std::uint64_t>&)>;

  explicit DeferredAcks(Deliver deliver) : deliver_(std::move(deliver)) {}

  void add(std::span<const std::uint64_t> ids) {
    waiting_.insert(waiting_.end(), ids.begin(), ids.end());
  }

  [[nodiscard]] bool is_dirty() const override { return !waiting_.empty(); }
  void prepare(PendingCheckpoint& /*checkpoint*/) override { prepared_.swap(waiting_); }
  void commit(std::uint64_t /*checkpoint*/) override {
    if (!prepared_.empty()) deliver_(prepared_);
  }

 private:
  Deliver deliver_;
  std::vector<std::uint64_t> waiting_;
  std::vector<std::uint64_t> prepared_;
};

}  // namespace bulkhead::engine
