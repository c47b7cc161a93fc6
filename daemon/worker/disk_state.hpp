// Sets the disk backend up for one topology, within the one memory budget of the worker.
#pragma once

#include "config/topology.hpp"
#include "daemon/engine/disk/cache_budget.hpp"
#include "daemon/engine/disk/key_value_store.hpp"

namespace bulkhead::worker {

engine::CacheBudget& cache_budget();

/// Null, and RocksDB stays unloaded, unless the topology keeps its state on disk or the folder has
/// such state from an earlier version.
std::unique_ptr<engine::KeyValueStore> make_disk_store(const config::Topology& topology,
                                                       const std::filesystem::path& state_folder);

}  // namespace bulkhead::worker
