// The memory backend's table of one value for each key. Task state is such a table with one empty
// key.
#pragma once

#include "daemon/engine/state/entry_store.hpp"
#include "daemon/engine/state/hash_index.hpp"

namespace bulkhead::engine {

class MemoryTable final : public StateTable {
 public:
  explicit MemoryTable(const TableSpec& spec);

  void select(const bh_value& key) override;
  const bh_value* get() override;
  void set(const bh_value& value) override;
  void erase() override;
  void for_each(const Visitor& visit) override;

  void* shortcut_target() override { return this; }
  [[nodiscard]] bool has_key() const { return key_.is_set(); }
  /// As `get` where there is a key. It cannot fail.
  const bh_value* get_for_key() {
    const Entry* entry = locate();
    return entry != nullptr ? entries_.value_of(*entry) : nullptr;
  }
  /// The usual `set` after a `get`, which cannot fail. False, with no effect, for any other.
  bool set_in_place(const bh_value& value) {
    return has_key() && located_for_ == key_.version() && located_ != nullptr &&
           entries_.set_in_place(*located_, value);
  }

  [[nodiscard]] std::size_t size() const override { return entries_.size(); }
  void set_time_to_live(TimeToLive time_to_live) override { entries_.time_to_live = time_to_live; }
  bool sweep() override;
  void prefetch(KeyHashes keys) override;
  std::shared_ptr<StateSnapshot> snapshot(bool full) override { return entries_.snapshot(full); }
  /// Without room, keys that come in the order of their hashes would pile up.
  void reserve(std::size_t keys) override { index_.reserve(keys); }
  void restore(Values key, std::uint64_t hash, const bh_value* value,
               std::uint64_t expires) override;

 private:
  struct Entry : MemoryEntry {
    CompactKey key;

    void encode_key(std::string& out, std::size_t fields) const {
      put_number(out, fields);
      key.encode(out, fields);
    }
    [[nodiscard]] std::size_t key_bytes(std::size_t fields) const {
      return key.allocated_bytes(fields);
    }
    void clear_key() { key = {}; }
  };

  /// The entry that `prefetch` has found for a row. It may be another key's, or erased by now.
  struct Guess {
    Entry* entry;
    ItemId id;
  };

  [[nodiscard]] std::optional<ItemId> find(const CompactKey::Probe& key) const;
  /// The current key's entry, or null. A `get` and a `set` share one look-up.
  Entry* locate() {
    const std::uint64_t version = key_.version();
    if (located_for_ == version) return located_;
    const std::size_t row = key_.probed_row();
    if (row >= guesses_.size()) return locate_anew();
    const Guess guess = guesses_[row];
    if (!guess.entry->is_used || !guess.entry->key.matches(key_.probe_of(row)))
      return locate_anew();
    located_for_ = version;
    located_id_ = guess.id;
    located_ = guess.entry;
    return located_;
  }
  [[gnu::noinline]] Entry* locate_anew();
  [[gnu::noinline]] void insert(const bh_value& value);
  void unindex(ItemId id, std::uint32_t hash);

  InputTuple selected_;
  CurrentKey own_key_;  ///< for task state and tables
  std::uint32_t scope_;
  const CurrentKey& key_;
  const bh_stream* shape_;
  EntryStore<Entry> entries_;
  HashIndex index_;
  std::vector<std::size_t> positions_ = first_positions(entries_.fields());

  std::vector<Guess> guesses_;  ///< by row
  std::uint64_t located_for_ = CurrentKey::no_version;
  Entry* located_ = nullptr;
  ItemId located_id_ = 0;
  int walks_ = 0;
};

}  // namespace bulkhead::engine
