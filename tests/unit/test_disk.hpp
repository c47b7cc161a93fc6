// The disk backend on real RocksDB, with a cache so small that nearly everything spills.
#pragma once

#include "daemon/engine/disk/cache_budget.hpp"
#include "daemon/rocksdb/loader.hpp"
#include "tests/support/files.hpp"

namespace bulkhead::test {

struct TestDisk {
  explicit TestDisk(std::int64_t cache_bytes) : budget(cache_bytes) {}

  Folder folder;
  std::unique_ptr<engine::KeyValueStore> store =
      rocks::load_store(BULKHEAD_ROCKSDB, {folder.path(), 8 << 20});
  engine::CacheBudget budget;
};

/// ThreadSanitizer cannot see how the distribution's RocksDB orders its threads.
inline Strings testable_backends() {
#ifdef __SANITIZE_THREAD__
  return {"memory"};
#else
  return {"memory", "disk"};
#endif
}

}  // namespace bulkhead::test
