// Keyed state and tables on disk, behind a write-back cache that is a hash table. A hit costs about
// what it does in the memory backend. The cache also remembers that a key has no value.
#pragma once

#include "daemon/engine/disk/table_rows.hpp"
#include "daemon/engine/state/operation.hpp"

namespace bulkhead::engine {

class DiskTable final : public StateTable {
 public:
  explicit DiskTable(const DiskTableSpec& spec);

  void select(const bh_value& key) override;
  const bh_value* get() override;
  void set(const bh_value& value) override;
  void erase() override;
  void for_each(const Visitor& visit) override;

  [[nodiscard]] std::size_t size() const override { return rows_.count(); }
  void set_time_to_live(TimeToLive time_to_live) override { rows_.time_to_live = time_to_live; }
  bool sweep() override;
  std::shared_ptr<StateSnapshot> snapshot(bool full) override;
  void reserve(std::size_t /*keys*/) override {}
  void restore(Values key, std::uint64_t hash, const bh_value* value,
               std::uint64_t expires) override;
  bool attach(const DiskReference& saved, std::uint64_t count) override;

 private:
  /// The values of its key follow it in memory.
  struct Entry {
    OwnedValue value;
    std::uint64_t expires = 0;
    std::uint64_t used_at = 0;  ///< by `uses_`
    std::size_t row_size = 0;   ///< of its operation as last staged, or 0 if it has no row
    bool has_value = false;
    bool is_dirty = false;

    [[nodiscard]] const bh_value* key() const {
      return reinterpret_cast<const bh_value*>(this + 1);
    }
  };
  struct FreeEntry {
    void operator()(Entry* entry) const;
  };
  struct Slot {
    std::uint64_t hash = 0;
    std::unique_ptr<Entry, FreeEntry> entry;
  };

  [[nodiscard]] Values key_of(const Entry& entry) const { return {entry.key(), positions_.size()}; }
  [[nodiscard]] std::size_t bytes_of(const Entry& entry) const;
  const std::string& row_key(Values key);

  /// The entry of the current key.
  Entry& locate();
  /// The key is the values at `positions`. Null if it is not in the cache.
  Entry* find(const bh_value* values, std::span<const std::size_t> positions, std::uint64_t hash);
  /// Adds an entry to the cache.
  [[gnu::noinline]] Entry& load(Values key, std::uint64_t hash);
  void place(Slot slot);
  void rehash(std::size_t capacity);

  [[gnu::noinline]] void assign(Entry& entry, const bh_value& value, std::uint64_t expires);
  void clear(Entry& entry);
  void note_change(Entry& entry);
  void stage(Entry& entry);
  /// Evicts the entries that have been unused for longest, if the budget demands it.
  void trim();
  [[nodiscard]] std::uint64_t eviction_threshold() const;
  bool visit_row(std::string_view row, bool may_be_stale, const Visitor& visit);

  TableRows rows_;
  InputTuple selected_;
  CurrentKey own_key_;  ///< for a table
  std::uint32_t scope_;
  const CurrentKey& key_;
  const bh_stream* shape_;
  std::vector<std::size_t> positions_;  ///< of each value of a whole key

  std::vector<Slot> slots_{16};
  std::size_t entries_ = 0;
  std::vector<Entry*> dirty_;
  Entry* located_ = nullptr;
  std::uint64_t located_for_ = 0;  ///< a version of the current key
  std::uint64_t uses_ = 0;
  /// The component may still point into the entries that were used since then.
  std::uint64_t pinned_from_ = 0;
  std::uint64_t turn_ = 0;
  std::size_t pinned_bytes_ = 0;  ///< the cache's size when pins last kept it from evicting
  int walks_ = 0;

  std::vector<bh_value> gathered_;
  std::string row_key_;
  std::string row_;
  OperationReader reader_;
};

}  // namespace bulkhead::engine
