#include "daemon/engine/state/memory_timer_table.hpp"

namespace bulkhead::engine {
namespace {

/// In the queue and in the hash index.
constexpr std::size_t timer_index_bytes = 32;

}  // namespace

void MemoryTimerTable::Entry::encode_key(std::string& out, std::size_t fields) const {
  put_number(out, fields + 1);
  key.encode(out, fields);
  const std::array subkey{operators::integer_value(time), operators::integer_value(tag)};
  put_value(out, operators::list_value(subkey.data(), subkey.size()));
}

MemoryTimerTable::MemoryTimerTable(const TableSpec& spec)
    : key_(*spec.key),
      ledger_(spec.ledger),
      entries_(spec.ledger, spec.key_shape->field_count, timer_index_bytes) {}

std::optional<ItemId> MemoryTimerTable::find(const Wanted& timer) const {
  return index_.find(timer.hash, [&](ItemId id) {
    const Entry& entry = entries_[id];
    return entry.time == timer.time && entry.tag == timer.tag && entry.key.matches(timer.key);
  });
}

template <class Create>
void MemoryTimerTable::insert(const Wanted& timer, Create create) {
  CompactKey key(timer.key);
  index_.reserve(size() + 1);
  const ItemId id = create([&](Entry& entry) {
    entry.key = std::move(key);
    entry.time = timer.time;
    entry.tag = timer.tag;
    entry.hash = timer.hash;
    entry.key_hash = timer.key.hash;
  });
  index_.add(timer.hash, id);
  queue_.add(id, timer.time, timer.tag);
}

void MemoryTimerTable::unindex(ItemId id) {
  index_.remove(entries_[id].hash, id);
  queue_.remove(id);
}

void MemoryTimerTable::set(std::int64_t time, std::int64_t tag) {
  key_.require();
  const Wanted timer{key_.probe(), time, tag};
  if (find(timer)) {
    ledger_.note_write();
  } else {
    insert(timer, [this](auto set_key) { return entries_.add({}, set_key); });
  }
}

void MemoryTimerTable::cancel(std::int64_t time, std::int64_t tag) {
  key_.require();
  const Wanted timer{key_.probe(), time, tag};
  const std::optional<ItemId> id = find(timer);
  if (!id) return;
  unindex(*id);
  entries_.erase(*id);
}

TimerTable::Timer MemoryTimerTable::take_first() {
  const ItemId id = queue_.first();
  const Entry& first = entries_[id];
  bh_value spare{};
  const Values stored = first.key.values(entries_.fields(), spare);
  const Timer taken{
      items_of(taken_key_.assign(operators::list_value(stored.data(), stored.size()))), first.time,
      first.tag};
  unindex(id);
  entries_.erase(id);
  return taken;
}

KeyHashes MemoryTimerTable::announce_first(std::size_t count) {
  queue_.list_first(count, announced_);
  for (const ItemId id : announced_) prefetch_item(entries_[id]);
  for (std::uint32_t& it : announced_) {
    index_.prefetch(entries_[it].hash);
    it = entries_[it].key_hash;
  }
  return announced_;
}

void MemoryTimerTable::restore(Values key, std::uint64_t /*hash*/, const bh_value* value,
                               std::uint64_t /*expires*/) {
  if (key.size() != entries_.fields() + 1 || items_of(key.back()).size() != 2)
    throw std::runtime_error("a saved timer has no time and tag");
  const Values time_and_tag = items_of(key.back());
  const CompactKey::Probe probe({key.data(), positions_});
  const Wanted timer{probe, time_and_tag[0].as.integer, time_and_tag[1].as.integer};
  const std::optional<ItemId> known = find(timer);
  if (known && value == nullptr) {
    unindex(*known);
    entries_.forget(*known);
  } else if (!known && value != nullptr) {
    insert(timer, [this](auto set_key) { return entries_.add_saved({}, 0, set_key); });
  }
}

}  // namespace bulkhead::engine
