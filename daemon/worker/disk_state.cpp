#include "daemon/worker/disk_state.hpp"

#include <mutex>

#include "daemon/protocol/installation.hpp"
#include "daemon/rocksdb/loader.hpp"
#include "daemon/storage/state_layout.hpp"

namespace bulkhead::worker {
namespace {

constexpr std::uint64_t default_state_memory = 256 << 20;
constexpr std::uint64_t least_state_memory = 4 << 20;
/// What a worker that has loaded RocksDB needs beside the budget, most of it for code.
constexpr std::uint64_t fixed_memory = 32 << 20;
/// For reading state into the memory backend.
constexpr std::uint64_t reading_memory = 8 << 20;

std::uint64_t state_memory_of(const config::Topology& topology) {
  if (topology.state.memory > 0) return topology.state.memory;
  const std::uint64_t limit = topology.limits.memory;
  if (limit == 0) return default_state_memory;
  return std::max((limit - std::min(limit, fixed_memory)) * 3 / 8, least_state_memory);
}

/// The highest that any topology of this worker has asked for.
std::uint64_t raise_budget(std::uint64_t wanted) {
  static std::mutex mutex;
  static std::uint64_t budget = 0;
  const std::lock_guard lock(mutex);
  budget = std::max(budget, wanted);
  // A third is for RocksDB, and a third for the changes that a checkpoint has yet to write.
  cache_budget().set_limit(static_cast<std::int64_t>(budget / 3));
  return budget;
}

}  // namespace

engine::CacheBudget& cache_budget() {
  static engine::CacheBudget budget;
  return budget;
}

std::unique_ptr<engine::KeyValueStore> make_disk_store(const config::Topology& topology,
                                                       const std::filesystem::path& state_folder) {
  const bool is_used = topology.state.backend == config::Backend::disk;
  if (!is_used && !std::filesystem::exists(state_folder / storage::layout::disk)) return nullptr;
  const std::uint64_t memory =
      is_used ? raise_budget(state_memory_of(topology)) / 3 : reading_memory;
  return rocks::load_store(protocol::installation().rocksdb, {state_folder, memory});
}

}  // namespace bulkhead::worker
