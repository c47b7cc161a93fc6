// Encodes a prepared checkpoint and streams it to the store, on a thread of its own.
#pragma once

#include "daemon/engine/checkpoint/checkpoint_store.hpp"
#include "daemon/engine/checkpoint/participant.hpp"
#include "daemon/engine/control/log.hpp"
#include "daemon/engine/time/thread.hpp"

namespace bulkhead::engine {

/// It waits out a write that fails, and says so in `trouble`. A sync that fails ends the run, since
/// the kernel may have dropped what it could not write. Destroying it waits for its thread, so
/// first wait for `is_durable`, or halt the run.
class CheckpointWriter final : private CheckpointPart::Output {
 public:
  /// `store` is null if nothing is kept.
  CheckpointWriter(std::unique_ptr<PendingCheckpoint> checkpoint, CheckpointStore* store,
                   RunControl& control, Trouble& trouble);

  /// The control is notified when this becomes true.
  [[nodiscard]] bool is_durable() const { return is_durable_; }
  /// Once it is durable.
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  void run();
  void write();
  void flush();
  void append(std::string_view bytes) override;
  void persist(const std::function<void()>& write) override;

  std::unique_ptr<PendingCheckpoint> checkpoint_;
  CheckpointStore* store_;
  RunControl& control_;
  Trouble& trouble_;
  std::string buffer_;
  std::uint64_t bytes_ = 0;
  std::atomic<bool> is_durable_{false};
  Thread thread_;
};

}  // namespace bulkhead::engine
