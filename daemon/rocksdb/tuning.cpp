#include "daemon/rocksdb/tuning.hpp"

#include <rocksdb/cache.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/table_properties_collectors.h>
#include <rocksdb/write_buffer_manager.h>

#include <algorithm>
#include <mutex>

namespace bulkhead::rocks {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;

/// Its errors come back from its calls, and a log of its own would only grow.
class SilentLogger final : public rocksdb::Logger {
 public:
  SilentLogger() : Logger(rocksdb::InfoLogLevel::HEADER_LEVEL) {}

  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

struct SharedMemory {
  std::shared_ptr<rocksdb::Cache> blocks;
  std::shared_ptr<rocksdb::WriteBufferManager> memtables;  ///< they count against `blocks` too
};

SharedMemory shared_memory(std::uint64_t bytes) {
  constexpr int shard_bits = 2;
  static std::mutex mutex;
  static SharedMemory shared;
  const std::lock_guard lock(mutex);
  if (!shared.blocks) {
    shared.blocks = rocksdb::NewLRUCache(bytes, shard_bits);
    shared.memtables = std::make_shared<rocksdb::WriteBufferManager>(bytes / 2, shared.blocks);
  } else if (bytes > shared.blocks->GetCapacity()) {
    shared.blocks->SetCapacity(bytes);
    shared.memtables->SetBufferSize(bytes / 2);
  }
  return shared;
}

/// Indexes and filters grow with the state, so they lie in the block cache, in small partitions.
rocksdb::BlockBasedTableOptions table_options(std::shared_ptr<rocksdb::Cache> blocks) {
  constexpr double filter_bits_per_key = 10;
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = std::move(blocks);
  table.cache_index_and_filter_blocks = true;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = true;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(filter_bits_per_key));
  return table;
}

}  // namespace

rocksdb::Options tuned_options(std::uint64_t memory) {
  const SharedMemory shared = shared_memory(memory);
  rocksdb::Options options;
  options.info_log = std::make_shared<SilentLogger>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.avoid_flush_during_shutdown = true;
  options.max_open_files = 256;
  options.max_file_opening_threads = 1;
  // Each checkpoint copies the manifest.
  options.max_manifest_file_size = mebibyte / 4;

  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table_options(shared.blocks)));
  options.write_buffer_manager = shared.memtables;
  options.write_buffer_size = std::clamp(memory / 5, mebibyte, 64 * mebibyte);
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.memtable_whole_key_filtering = true;
  options.writable_file_max_buffer_size = mebibyte / 4;
  options.compaction_readahead_size = 0;
  options.compression = rocksdb::kLZ4Compression;

  options.level_compaction_dynamic_level_bytes = true;
  // Every few checkpoints rewrite this level, so it is small.
  options.max_bytes_for_level_base = 4 * mebibyte;
  options.target_file_size_base = std::max(options.write_buffer_size, 8 * mebibyte);
  // Each checkpoint adds a file to the first level, however little has changed.
  options.level0_file_num_compaction_trigger = 8;
  // Erased and expired rows free the disk also when nothing else is written.
  constexpr std::size_t window = 16384;
  options.table_properties_collector_factories.push_back(
      rocksdb::NewCompactOnDeletionCollectorFactory(window, window * 3 / 4, 0.5));
  return options;
}

}  // namespace bulkhead::rocks
