#include "daemon/engine/disk/row_batch.hpp"

#include <algorithm>

namespace bulkhead::engine {

void RowBatch::add(std::string_view key, std::string_view value) {
  const std::size_t size = key.size() + value.size();
  if (chunks_.empty() || chunks_.back().capacity() - chunks_.back().size() < size)
    chunks_.emplace_back().reserve(std::max(size, chunk_bytes));
  std::vector<char>& chunk = chunks_.back();
  const char* start = chunk.data() + chunk.size();
  chunk.insert(chunk.end(), key.begin(), key.end());
  chunk.insert(chunk.end(), value.begin(), value.end());
  rows_.push_back({{start, key.size()}, {start + key.size(), value.size()}});
}

void RowBatch::write_to(KeyValueStore& store) {
  // The database takes rows in their order several times as fast.
  std::ranges::sort(rows_, {}, &KeyValueStore::Row::key);
  store.write(rows_);
  *this = {};
}

}  // namespace bulkhead::engine
