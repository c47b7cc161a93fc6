// The memory backend's table of an ordered map for each key. A hash index finds the key's map once
// for each tuple.
#pragma once

#include "daemon/engine/state/entry_store.hpp"
#include "daemon/engine/state/hash_index.hpp"
#include "daemon/engine/state/subkey_index.hpp"

namespace bulkhead::engine {

class MemorySortedTable final : public SortedTable {
 public:
  explicit MemorySortedTable(const TableSpec& spec);

  const bh_value* get(const bh_value& subkey) override;
  void set(const bh_value& subkey, const bh_value& value) override;
  void erase(const bh_value& subkey) override;
  std::optional<Entry> seek(const bh_value* from, std::uint32_t direction) override;

  [[nodiscard]] std::size_t size() const override { return nodes_.size(); }
  void set_time_to_live(TimeToLive time_to_live) override { nodes_.time_to_live = time_to_live; }
  bool sweep() override;
  void prefetch(KeyHashes keys) override;
  std::shared_ptr<StateSnapshot> snapshot(bool full) override { return nodes_.snapshot(full); }
  /// How many of the entries share a key is not known.
  void reserve(std::size_t /*keys*/) override {}
  void restore(Values key, std::uint64_t hash, const bh_value* value,
               std::uint64_t expires) override;

 private:
  using Place = SubkeyIndex::Place;

  /// None that is in the hash index is empty.
  struct Map {
    CompactKey key;
    std::uint32_t hash = 0;
    SubkeyIndex subkeys;
    ItemId id = 0;
  };

  struct Node : MemoryEntry {
    OwnedValue subkey;
    Map* map = nullptr;

    void encode_key(std::string& out, std::size_t fields) const;
    [[nodiscard]] std::size_t key_bytes(std::size_t /*fields*/) const {
      return content_size(subkey.get());
    }
    void clear_key() { subkey = {}; }
  };

  [[nodiscard]] Map* find_map(const CompactKey::Probe& key) const;
  /// Null if the current key has no entries.
  Map* current_map() {
    key_.require();
    return located_for_ == key_.version() ? located_ : locate_anew();
  }
  [[gnu::noinline]] Map* locate_anew();
  Map& add_map(const CompactKey::Probe& key);
  void drop_if_empty(Map& map);
  /// `create` makes the node from a function that gives it its key.
  template <class Create>
  void insert(Map& map, const Place& place, const bh_value& subkey, Create create);
  /// Takes the node out of its map, has `discard` give it up, and then drops a map that is empty.
  template <class Discard>
  void remove(Map& map, const Place& place, Discard discard);
  /// For a walk that goes on from that place.
  void prefetch_after(const Place& place) const;

  const CurrentKey& key_;
  /// Before the nodes, since a snapshot reads the keys while those are destroyed.
  Pool<Map> maps_;
  HashIndex index_;
  EntryStore<Node> nodes_;
  std::vector<std::size_t> positions_ = first_positions(nodes_.fields());

  std::vector<ItemId> announced_;  ///< only for `prefetch`
  std::uint64_t located_for_ = CurrentKey::no_version;
  Map* located_ = nullptr;
};

}  // namespace bulkhead::engine
