#pragma once

#include <rocksdb/options.h>

namespace bulkhead::rocks {

/// The options of one database. `memory` is as in StoreOptions. Any thread may call it.
rocksdb::Options tuned_options(std::uint64_t memory);

}  // namespace bulkhead::rocks
