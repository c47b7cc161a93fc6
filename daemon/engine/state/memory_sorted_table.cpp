#include "daemon/engine/state/memory_sorted_table.hpp"

namespace bulkhead::engine {
namespace {

/// A node's slot, and its share of its map if a map has about two.
constexpr std::size_t map_bytes_per_node = 72;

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

[[gnu::flatten]] MemorySortedTable::Map* MemorySortedTable::locate_anew() {
  located_ = maps_.size() > 0 ? find_map(key_.probe()) : nullptr;
  located_for_ = key_.version();
  return located_;
}

MemorySortedTable::Map& MemorySortedTable::add_map(const CompactKey::Probe& key) {
  CompactKey copy(key);
  index_.reserve(maps_.size() + 1);
  const ItemId id = maps_.acquire();
  Map& map = maps_[id];
  map.key = std::move(copy);
  map.hash = key.hash;
  map.id = id;
  index_.add(map.hash, id);
  located_for_ = CurrentKey::no_version;
  return map;
}

void MemorySortedTable::drop_if_empty(Map& map) {
  if (!map.subkeys.empty()) return;
  index_.remove(map.hash, map.id);
  map.key = {};
  maps_.release(map.id);
  if (located_ == &map) located_ = nullptr;
}

template <class Create>
void MemorySortedTable::insert(Map& map, const Place& place, const bh_value& subkey,
                               Create create) {
  std::optional<ItemId> id;
  try {
    OwnedValue copy(subkey);
    const bh_value borrowed = copy.get();
    id = create([&](Node& node) {
      node.subkey = std::move(copy);
      node.map = &map;
    });
    map.subkeys.insert(place, {borrowed, *id});
  } catch (const std::exception&) {
    if (id) nodes_.forget(*id);
    drop_if_empty(map);
    throw;
  }
}

template <class Discard>
void MemorySortedTable::remove(Map& map, const Place& place, Discard discard) {
  const ItemId id = place.slot().id;
  map.subkeys.erase(place);
  (nodes_.*discard)(id);
  drop_if_empty(map);
}

const bh_value* MemorySortedTable::get(const bh_value& subkey) {
  Map* map = current_map();
  if (map == nullptr) return nullptr;
  const Place place = map->subkeys.find(subkey);
  return place.is_equal ? nodes_.value_of(nodes_[place.slot().id]) : nullptr;
}

void MemorySortedTable::set(const bh_value& subkey, const bh_value& value) {
  Map* known = current_map();
  Map& map = known != nullptr ? *known : add_map(key_.probe());
  const Place place = map.subkeys.find(subkey);
  if (place.is_equal) {
    nodes_.set(place.slot().id, nodes_[place.slot().id], value);
  } else {
    insert(map, place, subkey, [&](auto set_key) { return nodes_.add(value, set_key); });
  }
}

void MemorySortedTable::erase(const bh_value& subkey) {
  Map* map = current_map();
  if (map == nullptr) return;
  const Place place = map->subkeys.find(subkey);
  if (place.is_equal) remove(*map, place, &EntryStore<Node>::erase);
}

std::optional<MemorySortedTable::Entry> MemorySortedTable::seek(const bh_value* from,
                                                                std::uint32_t direction) {
  Map* map = current_map();
  if (map == nullptr) return std::nullopt;
  SubkeyIndex& subkeys = map->subkeys;
  const bool is_forward = direction == BH_AT_OR_AFTER || direction == BH_AFTER;
  Place place =
      from != nullptr ? subkeys.find(*from) : (is_forward ? subkeys.begin() : subkeys.end());
  if (place.is_equal && (direction == BH_AFTER || direction == BH_AT_OR_BEFORE)) ++place.index;
  while (const auto* slot = is_forward ? subkeys.next(place) : subkeys.previous(place)) {
    if (is_forward) prefetch_after(place);
    // A node that has expired stays until the sweep comes by.
    if (const bh_value* value = nodes_.value_of(nodes_[slot->id]))
      return Entry{slot->subkey, *value};
  }
  return std::nullopt;
}

inline void MemorySortedTable::prefetch_after(const Place& place) const {
  const SubkeyIndex::Page& page = *place.page;
  const std::size_t left = page.size() - place.index;
  if (left > 0) prefetch_content(nodes_[page[place.index].id].value.get());
  if (left > 1) prefetch_item(nodes_[page[place.index + 1].id]);
  if (left > 2) prefetch_item(nodes_[page[place.index + 2].id]);
}

bool MemorySortedTable::sweep() {
  return nodes_.sweep([this](ItemId id) {
    Map& map = *nodes_[id].map;
    remove(map, map.subkeys.find(nodes_[id].subkey.get()), &EntryStore<Node>::forget);
  });
}

/// Each step follows one more pointer for all keys, so that their cache misses overlap.
void MemorySortedTable::prefetch(KeyHashes keys) {
  if (size() == 0) return;
  if (announced_.size() < keys.size()) announced_.resize(keys.size());
  ItemId* end = announced_.data();
  index_.prefetch(keys, [&end](ItemId id, bool has_hash) {
    *end = id;
    end += has_hash ? 1 : 0;
  });
  const std::span ids(announced_.data(), end);
  for (const ItemId id : ids) prefetch_item(maps_[id]);
  for (ItemId& id : ids) {
    id = maps_[id].subkeys.likely_slot().id;
    prefetch_item(nodes_[id]);
  }
  for (const ItemId id : ids) prefetch_content(nodes_[id].value.get());
}

void MemorySortedTable::restore(Values key, std::uint64_t /*hash*/, const bh_value* value,
                                std::uint64_t expires) {
  if (key.size() != nodes_.fields() + 1) throw std::runtime_error("a saved key has the wrong size");
  const CompactKey::Probe probe({key.data(), positions_});
  const bool is_erased = value == nullptr || nodes_.has_passed(expires);
  Map* known = find_map(probe);
  if (known == nullptr && is_erased) return;
  Map& map = known != nullptr ? *known : add_map(probe);
  const Place place = map.subkeys.find(key.back());
  if (is_erased) {
    if (place.is_equal) remove(map, place, &EntryStore<Node>::forget);
  } else if (place.is_equal) {
    nodes_.set_saved(place.slot().id, *value, expires);
  } else {
    insert(map, place, key.back(),
           [&](auto set_key) { return nodes_.add_saved(*value, expires, set_key); });
  }
}

}  // namespace bulkhead::engine
