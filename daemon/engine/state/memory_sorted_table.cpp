#include "daemon/engine/state/memory_sorted_table.hpp"

namespace bulkhead::engine {

const bh_value* MemorySortedTable::get(const bh_value& subkey) {
  return at(with_current_key(subkey)).get();
}

void MemorySortedTable::set(const bh_value& subkey, const bh_value& value) {
  at(with_current_key(subkey)).set(value);
}

void MemorySortedTable::erase(const bh_value& subkey) { at(with_current_key(subkey)).erase(); }

std::optional<MemorySortedTable::Entry> MemorySortedTable::seek(const bh_value* from,
                                                                std::uint32_t direction) {
  const bool is_forward = direction == BH_AT_OR_AFTER || direction == BH_AFTER;
  // Null is the least of all values, and no value has as high a type as the other.
  const bh_value outermost{is_forward ? std::uint32_t{BH_NULL} : UINT32_MAX};
  const Values key = with_current_key(from != nullptr ? *from : outermost);
  const auto found = groups_.find(group_hash(key));
  if (found == groups_.end()) return std::nullopt;
  const Group& group = found->second;
  const bool splits_after =
      from != nullptr && (direction == BH_AFTER || direction == BH_AT_OR_BEFORE);
  auto place = splits_after ? group.upper_bound(key.data()) : group.lower_bound(key.data());
  while (place != (is_forward ? group.end() : group.begin())) {
    const bh_value* entry = is_forward ? *place++ : *--place;
    if (operators::compare(entry, key.data(), key_size()) != 0) break;
    // An entry that has expired stays in the index until the sweep comes by.
    if (const bh_value* value = at({entry, key.size()}).get())
      return Entry{entry[key_size()], *value};
  }
  return std::nullopt;
}

void MemorySortedTable::add(Values key) {
  Group& group = groups_.try_emplace(group_hash(key), Less{key.size()}).first->second;
  group.insert(group.end(), key.data());
}

void MemorySortedTable::remove(Values key) {
  const auto found = groups_.find(group_hash(key));
  found->second.erase(key.data());
  if (found->second.empty()) groups_.erase(found);
}

}  // namespace bulkhead::engine
