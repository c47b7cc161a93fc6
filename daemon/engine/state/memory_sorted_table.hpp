// The memory backend's table of an ordered map for each key. A hash index finds the key's map once
// for each tuple. Windows and joins work at the two ends of a map, or next to where they have just
// been, so those places are tried before the tree is searched.
#pragma once

#include <boost/intrusive/set.hpp>

#include "daemon/engine/state/entry_store.hpp"
#include "daemon/engine/state/hash_index.hpp"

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
  void prefetch(std::span<const CompactKey::Probe> keys) override;
  std::shared_ptr<StateSnapshot> snapshot(bool full) override { return nodes_.snapshot(full); }
  /// How many of the entries share a key is not known.
  void reserve(std::size_t /*keys*/) override {}
  void restore(Values key, std::uint64_t hash, const bh_value* value,
               std::uint64_t expires) override;

 private:
  struct Map;
  using Hook =
      boost::intrusive::set_member_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>,
                                        boost::intrusive::optimize_size<true>>;

  struct Node : MemoryEntry {
    OwnedValue subkey;
    Hook hook;
    Map* map = nullptr;
    ItemId id = 0;

    void encode_key(std::string& out, std::size_t fields) const;
    [[nodiscard]] std::size_t key_bytes(std::size_t /*fields*/) const {
      return flat_size({&subkey.get(), 1});
    }
    void clear_key() { subkey = {}; }
  };

  /// It is only ever searched by a subkey, and added to at a known place.
  using Tree = boost::intrusive::set<Node, boost::intrusive::member_hook<Node, Hook, &Node::hook>,
                                     boost::intrusive::constant_time_size<false>>;

  struct Map {
    CompactKey key;
    std::uint32_t hash = 0;
    ItemId id = 0;
    Tree tree;
    Node* last_found = nullptr;
  };

  /// The first node that is not below a subkey.
  struct Place {
    Tree::iterator at;
    bool is_equal = false;
  };

  [[nodiscard]] Map* find_map(const CompactKey::Probe& key) const;
  /// Null if the current key has no entries.
  Map* current_map();
  static Place place_of(Map& map, const bh_value& subkey);
  /// `create` makes the node from a function that gives it its key.
  template <class Create>
  void insert(Map* map, Tree::iterator before, const CompactKey::Probe& key, OwnedValue subkey,
              Create create);
  /// Takes the node out of its map, has `discard` give it up, and then drops a map that is empty.
  template <class Discard>
  void remove(Node& node, Discard discard);

  const CurrentKey& key_;
  /// Before the nodes, since a snapshot reads the keys while those are destroyed.
  Pool<Map> maps_;
  HashIndex index_;
  EntryStore<Node> nodes_;
  std::vector<std::size_t> positions_ = first_positions(nodes_.fields());

  std::uint64_t located_for_ = CurrentKey::no_version;
  Map* located_ = nullptr;
};

}  // namespace bulkhead::engine
