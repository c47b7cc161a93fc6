#pragma once

#include "daemon/engine/disk/disk_backend.hpp"
#include "daemon/engine/state/memory_backend.hpp"

namespace bulkhead::engine {

/// The backend of one run. With a store and no budget, state is only read from the disk.
class StateStorage {
 public:
  StateStorage(KeyValueStore* store, CacheBudget* budget, RunControl& control, Log& log) {
    if (store == nullptr) return;
    database_ = std::make_unique<DiskDatabase>(*store, control, log);
    if (budget != nullptr) on_disk_ = std::make_unique<DiskBackend>(*database_, *budget);
  }

  [[nodiscard]] StateBackend& backend() const { return on_disk_ ? *on_disk_ : memory_backend(); }
  [[nodiscard]] bool is_on_disk() const { return on_disk_ != nullptr; }
  /// Null if there is no store.
  [[nodiscard]] DiskDatabase* database() const { return database_.get(); }

  /// Once the run's threads have ended.
  void close() const {
    if (database_) database_->close();
  }

 private:
  std::unique_ptr<DiskDatabase> database_;
  std::unique_ptr<DiskBackend> on_disk_;
};

}  // namespace bulkhead::engine
