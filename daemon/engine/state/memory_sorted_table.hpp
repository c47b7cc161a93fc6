#pragma once

#include <set>
#include <unordered_map>

#include "daemon/engine/state/indexed_table.hpp"

namespace bulkhead::engine {

class MemorySortedTable final : public IndexedTable<SortedTable> {
 public:
  using IndexedTable::IndexedTable;

  const bh_value* get(const bh_value& subkey) override;
  void set(const bh_value& subkey, const bh_value& value) override;
  void erase(const bh_value& subkey) override;
  std::optional<Entry> seek(const bh_value* from, std::uint32_t direction) override;

 private:
  /// Orders whole keys.
  struct Less {
    std::size_t size;

    bool operator()(const bh_value* a, const bh_value* b) const {
      return operators::compare(a, b, size) < 0;
    }
  };
  /// The entries of one key, and of any other that has the same hash.
  using Group = std::set<const bh_value*, Less>;

  void add(Values key) override;
  void remove(Values key) override;

  std::unordered_map<std::uint64_t, Group> groups_;
};

}  // namespace bulkhead::engine
