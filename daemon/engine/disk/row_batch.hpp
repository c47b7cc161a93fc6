#pragma once

#include <vector>

#include "daemon/engine/disk/key_value_store.hpp"

namespace bulkhead::engine {

/// Changes on their way from a cache to the database. Each key is in it at most once.
class RowBatch {
 public:
  /// An empty value erases.
  void add(std::string_view key, std::string_view value);
  [[nodiscard]] bool empty() const { return rows_.empty(); }
  [[nodiscard]] bool is_large() const { return chunks_.size() > large_chunks; }
  /// Leaves it empty.
  void write_to(KeyValueStore& store);

 private:
  static constexpr std::size_t chunk_bytes = 64 << 10;
  static constexpr std::size_t large_chunks = 16;

  std::vector<std::vector<char>> chunks_;  ///< none grows past its capacity, so rows stay valid
  std::vector<KeyValueStore::Row> rows_;
};

}  // namespace bulkhead::engine
