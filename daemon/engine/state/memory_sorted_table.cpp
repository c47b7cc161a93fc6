#include "daemon/engine/state/memory_sorted_table.hpp"

namespace bulkhead::engine {
namespace {

/// A node's share of its map, if a map has about two.
constexpr std::size_t map_bytes_per_node = 32;

int compare_subkeys(const bh_value& a, const bh_value& b) {
  if (a.type == BH_INTEGER && b.type == BH_INTEGER) [[likely]]
    return operators::compare_numbers(a.as.integer, b.as.integer);
  return operators::compare(a, b);
}

}  // namespace

void MemorySortedTable::Node::encode_key(std::string& out, std::size_t fields) const {
  put_number(out, fields + 1);
  map->key.encode(out, fields);
  put_value(out, subkey.get());
}

MemorySortedTable::MemorySortedTable(const TableSpec& spec)
    : key_(*spec.key), nodes_(spec.ledger, spec.key_shape->field_count, map_bytes_per_node) {}

MemorySortedTable::Map* MemorySortedTable::find_map(const CompactKey::Probe& key) const {
  const auto id = index_.find(key.hash, [&](ItemId it) { return maps_[it].key.matches(key); });
  return id ? &maps_[*id] : nullptr;
}

[[gnu::flatten]] MemorySortedTable::Map* MemorySortedTable::current_map() {
  key_.require();
  if (located_for_ != key_.version()) {
    located_ = find_map(key_.probe());
    located_for_ = key_.version();
  }
  return located_;
}

MemorySortedTable::Place MemorySortedTable::place_of(Map& map, const bh_value& subkey) {
  Tree& tree = map.tree;
  const auto order_of = [&](const Node& node) {
    return compare_subkeys(node.subkey.get(), subkey);
  };
  const auto last = std::prev(tree.end());
  if (const int order = order_of(*last); order <= 0)
    return {order == 0 ? last : tree.end(), order == 0};
  if (const int order = order_of(*tree.begin()); order >= 0) return {tree.begin(), order == 0};

  // The place lies between the ends, so each step below has a node to go to.
  auto at = Tree::s_iterator_to(map.last_found != nullptr ? *map.last_found : *last);
  int order = order_of(*at);
  bool is_near = order == 0;
  if (order < 0) {
    order = order_of(*++at);
    is_near = order >= 0;
  } else if (order > 0) {
    is_near = order_of(*std::prev(at)) < 0;
  }
  if (!is_near) {
    at = tree.lower_bound(
        subkey, [&](const Node& node, const bh_value& /*subkey*/) { return order_of(node) < 0; });
    order = order_of(*at);
  }
  return {at, order == 0};
}

const bh_value* MemorySortedTable::get(const bh_value& subkey) {
  Map* map = current_map();
  const Place place = map != nullptr ? place_of(*map, subkey) : Place{};
  if (!place.is_equal) return nullptr;
  map->last_found = &*place.at;
  return nodes_.value_of(*place.at);
}

void MemorySortedTable::set(const bh_value& subkey, const bh_value& value) {
  Map* map = current_map();
  const Place place = map != nullptr ? place_of(*map, subkey) : Place{};
  if (place.is_equal) {
    nodes_.set(place.at->id, *place.at, value);
    return;
  }
  OwnedValue copy(value);
  insert(map, place.at, key_.probe(), OwnedValue(subkey),
         [&](auto set_key) { return nodes_.add(std::move(copy), set_key); });
}

template <class Create>
void MemorySortedTable::insert(Map* map, Tree::iterator before, const CompactKey::Probe& key,
                               OwnedValue subkey, Create create) {
  if (map == nullptr) {
    CompactKey copy(key);
    index_.reserve(maps_.size() + 1);
    const ItemId id = maps_.acquire();
    map = &maps_[id];
    map->key = std::move(copy);
    map->hash = key.hash;
    map->id = id;
    index_.add(map->hash, id);
    located_for_ = CurrentKey::no_version;
    before = map->tree.end();
  }
  const ItemId id = create([&](Node& node) {
    node.subkey = std::move(subkey);
    node.map = map;
  });
  Node& node = nodes_[id];
  node.id = id;
  map->tree.insert_before(before, node);
  map->last_found = &node;
}

template <class Discard>
void MemorySortedTable::remove(Node& node, Discard discard) {
  Map& map = *node.map;
  map.tree.erase(Tree::s_iterator_to(node));
  if (map.last_found == &node) map.last_found = nullptr;
  (nodes_.*discard)(node.id);
  if (!map.tree.empty()) return;
  index_.remove(map.hash, map.id);
  map.key = {};
  maps_.release(map.id);
  located_for_ = CurrentKey::no_version;
}

void MemorySortedTable::erase(const bh_value& subkey) {
  Map* map = current_map();
  const Place place = map != nullptr ? place_of(*map, subkey) : Place{};
  if (place.is_equal) remove(*place.at, &EntryStore<Node>::erase);
}

std::optional<MemorySortedTable::Entry> MemorySortedTable::seek(const bh_value* from,
                                                                std::uint32_t direction) {
  Map* map = current_map();
  if (map == nullptr) return std::nullopt;
  Tree& tree = map->tree;
  const bool is_forward = direction == BH_AT_OR_AFTER || direction == BH_AFTER;
  auto at = is_forward ? tree.begin() : tree.end();
  if (from != nullptr) {
    const Place place = place_of(*map, *from);
    const bool splits_after = direction == BH_AFTER || direction == BH_AT_OR_BEFORE;
    at = place.is_equal && splits_after ? std::next(place.at) : place.at;
  }
  while (at != (is_forward ? tree.end() : tree.begin())) {
    Node& node = is_forward ? *at++ : *--at;
    // A node that has expired stays until the sweep comes by.
    if (const bh_value* value = nodes_.value_of(node)) {
      map->last_found = &node;
      return Entry{node.subkey.get(), *value};
    }
  }
  return std::nullopt;
}

bool MemorySortedTable::sweep() {
  return nodes_.sweep([this](ItemId id) { remove(nodes_[id], &EntryStore<Node>::forget); });
}

void MemorySortedTable::prefetch(std::span<const CompactKey::Probe> keys) {
  if (size() > 0) index_.prefetch(keys, [this](ItemId id) { __builtin_prefetch(&maps_[id]); });
}

void MemorySortedTable::restore(Values key, std::uint64_t /*hash*/, const bh_value* value,
                                std::uint64_t expires) {
  if (key.size() != nodes_.fields() + 1) throw std::runtime_error("a saved key has the wrong size");
  const CompactKey::Probe probe({key.data(), positions_});
  Map* map = find_map(probe);
  const Place place = map != nullptr ? place_of(*map, key.back()) : Place{};
  if (value == nullptr || nodes_.has_passed(expires)) {
    if (place.is_equal) remove(*place.at, &EntryStore<Node>::forget);
  } else if (place.is_equal) {
    nodes_.set_saved(place.at->id, *value, expires);
  } else {
    OwnedValue copy(*value);
    insert(map, place.at, probe, OwnedValue(key.back()),
           [&](auto set_key) { return nodes_.add_saved(std::move(copy), expires, set_key); });
  }
}

}  // namespace bulkhead::engine
