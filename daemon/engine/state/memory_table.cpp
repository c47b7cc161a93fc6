#include "daemon/engine/state/memory_table.hpp"

namespace bulkhead::engine {
namespace {

constexpr std::size_t only_position = 0;
/// The index is between three eighths and three quarters full.
constexpr std::size_t hash_index_bytes = 16;
constexpr bh_text table_field{"key", 3};
constexpr bh_stream table_shape{sizeof(bh_stream), 1, &table_field, {}, {}};

}  // namespace

MemoryTable::MemoryTable(const TableSpec& spec)
    : scope_(spec.scope),
      key_(scope_ == BH_KEYED_STATE ? *spec.key : own_key_),
      shape_(scope_ == BH_KEYED_STATE ? spec.key_shape : &table_shape),
      entries_(spec.ledger, scope_ == BH_TASK_STATE ? 0 : shape_->field_count, hash_index_bytes) {
  if (scope_ == BH_TASK_STATE) own_key_.set(selected_);
}

void MemoryTable::select(const bh_value& key) {
  if (scope_ != BH_TABLE_STATE) throw std::runtime_error("only a table has keys to select");
  flat_size({&key, 1});
  selected_ = {{.values = &key}, {&only_position, 1}};
  own_key_.set(selected_);
}

std::optional<ItemId> MemoryTable::find(const CompactKey::Probe& key) const {
  return index_.find(key.hash, [&](ItemId id) { return entries_[id].key.matches(key); });
}

[[gnu::flatten]] MemoryTable::Entry* MemoryTable::locate_anew() {
  const std::optional<ItemId> id = find(key_.probe());
  located_for_ = key_.version();
  located_id_ = id.value_or(0);
  located_ = id ? &entries_[*id] : nullptr;
  return located_;
}

const bh_value* MemoryTable::get() {
  key_.require();
  return get_for_key();
}

void MemoryTable::set(const bh_value& value) {
  key_.require();
  if (Entry* entry = locate()) {
    entries_.set(located_id_, *entry, value);
  } else {
    insert(value);
  }
}

void MemoryTable::insert(const bh_value& value) {
  if (walks_ > 0) throw std::runtime_error("keys cannot be added inside for_each");
  CompactKey key(key_.probe());
  index_.reserve(size() + 1);
  located_id_ = entries_.add(value, [&](Entry& entry) { entry.key = std::move(key); });
  located_ = &entries_[located_id_];
  index_.add(key_.probe().hash, located_id_);
}

void MemoryTable::erase() {
  key_.require();
  if (locate() == nullptr) return;
  if (walks_ > 0) throw std::runtime_error("keys cannot be erased inside for_each");
  unindex(located_id_, key_.probe().hash);
  entries_.erase(located_id_);
}

void MemoryTable::unindex(ItemId id, std::uint32_t hash) {
  index_.remove(hash, id);
  located_for_ = CurrentKey::no_version;
}

void MemoryTable::for_each(const Visitor& visit) {
  if (scope_ == BH_TASK_STATE) throw std::runtime_error("for_each needs keyed state");
  ++walks_;
  for (ItemId id = 0; id < entries_.end(); ++id) {
    const Entry& entry = entries_[id];
    const bh_value* value = entry.is_used ? entries_.value_of(entry) : nullptr;
    if (value == nullptr) continue;
    bh_value spare{};
    const Values key = entry.key.values(entries_.fields(), spare);
    if (!visit({sizeof(bh_tuple), 0, key.data(), shape_, BH_NO_TIME}, *value)) break;
  }
  --walks_;
}

bool MemoryTable::sweep() {
  return entries_.sweep([this](ItemId id) {
    bh_value spare{};
    unindex(id, hash_key(entries_[id].key.values(entries_.fields(), spare).data(), positions_));
    entries_.forget(id);
  });
}

void MemoryTable::prefetch(KeyHashes keys) {
  if (scope_ != BH_KEYED_STATE || size() == 0 || keys.empty()) return;
  if (guesses_.size() < keys.size()) guesses_.resize(keys.size());
  index_.prefetch(keys, [this, guess = guesses_.data()](ItemId id, bool /*has_hash*/) mutable {
    Entry* entry = &entries_[id];
    prefetch_item(*entry);
    *guess++ = {entry, id};
  });
  // The values of one state usually have one type.
  if (entries_[0].value.get().type < BH_STRING) return;
  for (const Guess& guess : std::span(guesses_).first(keys.size()))
    prefetch_content(guess.entry->value.get());
}

void MemoryTable::restore(Values key, std::uint64_t hash, const bh_value* value,
                          std::uint64_t expires) {
  if (key.size() != entries_.fields()) throw std::runtime_error("a saved key has the wrong size");
  located_for_ = CurrentKey::no_version;
  const CompactKey::Probe probe({key.data(), positions_});
  const std::optional<ItemId> known = find(probe);
  if (value == nullptr || entries_.has_passed(expires)) {
    if (!known) return;
    unindex(*known, hash);
    entries_.forget(*known);
  } else if (known) {
    entries_.set_saved(*known, *value, expires);
  } else {
    CompactKey copy(probe);
    index_.reserve(size() + 1);
    index_.add(hash, entries_.add_saved(*value, expires,
                                        [&](Entry& entry) { entry.key = std::move(copy); }));
  }
}

}  // namespace bulkhead::engine
