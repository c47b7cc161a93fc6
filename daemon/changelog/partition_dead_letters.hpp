// Stores the dead letters of one partition's engine, in two places.
//
// The dead-letter topic gets each once, in the transaction that passes its record, so none is lost
// with a node. The node's own store, which the commands read, cannot join that transaction. It gets
// each before the commit, and so lists it twice if that commit fails. A replay could not be exactly
// once, and so none is made.
#pragma once

#include "daemon/changelog/node_context.hpp"
#include "daemon/changelog/pending_commit.hpp"

namespace bulkhead::changelog {

class PartitionDeadLetters final : public engine::DeadLetterStore {
 public:
  /// The node must have a store of dead letters.
  PartitionDeadLetters(const NodeContext& node, PendingCommit& commit)
      : node_(node), store_(*node.options.dead_letters), commit_(commit) {}

  void stage(std::uint64_t checkpoint, std::span<const engine::DeadLetter> added,
             std::span<const std::int64_t> removed) override;
  std::uint64_t bytes() override { return store_.bytes(); }

  void recover(std::uint64_t /*checkpoint*/) override {}
  void commit(std::uint64_t /*checkpoint*/) override {}
  bool has_replays() override { return false; }
  std::vector<engine::DeadLetter> take_replays() override { return {}; }
  void cancel_replay(std::int64_t id) override { store_.cancel_replay(id); }

 private:
  [[nodiscard]] std::string record_of(const engine::DeadLetter& letter) const;

  const NodeContext& node_;
  DeadLetterStore& store_;
  PendingCommit& commit_;
};

}  // namespace bulkhead::changelog
