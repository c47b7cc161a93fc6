#include "daemon/engine/state/memory_table.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace bulkhead::engine {
namespace {

constexpr std::size_t only_position = 0;
constexpr std::size_t index_entry_bytes = 64;
constexpr bh_text table_field{"key", 3};
constexpr bh_stream table_shape{sizeof(bh_stream), 1, &table_field, {}, {}};

std::size_t storage_size(const bh_value& value) {
  return value.type < BH_STRING ? 0 : flat_size({&value, 1});
}

/// Nearly each lookup in a large table would otherwise miss the TLB as well as the cache.
template <class Item>
std::vector<Item> on_huge_pages(std::size_t count) {
  constexpr std::size_t huge_page = 2 << 20;
  std::vector<Item> items;
  items.reserve(count);
  void* start = items.data();
  std::size_t size = count * sizeof(Item);
  if (std::align(huge_page, huge_page, start, size) != nullptr)
    madvise(start, size / huge_page * huge_page, MADV_HUGEPAGE);
  items.resize(count);
  return items;
}

}  // namespace

MemoryTable::MemoryTable(const TableSpec& spec, Index* index)
    : scope_(spec.scope),
      key_(scope_ == BH_KEYED_STATE ? *spec.key : own_key_),
      shape_(scope_ == BH_KEYED_STATE ? spec.key_shape : &table_shape),
      key_size_(scope_ == BH_TASK_STATE ? 0 : shape_->field_count),
      ledger_(spec.ledger),
      index_(index) {
  if (scope_ == BH_TASK_STATE) own_key_.set(selected_);
}

MemoryTable::~MemoryTable() {
  // With no other owner, nobody will read the snapshot.
  if (snapshot_.use_count() > 1) snapshot_->detach();
  ledger_.keys.subtract(size_);
  for (const Entry& entry : entries_) {
    if (entry.used()) ledger_.bytes.subtract(bytes_of(entry));
  }
}

std::size_t MemoryTable::bytes_of(const Entry& entry) const {
  return sizeof entry + (index_ != nullptr ? index_entry_bytes : 0) + flat_size(key_of(entry)) +
         storage_size(entry.value.get());
}

void MemoryTable::select(const bh_value& key) {
  if (scope_ != BH_TABLE_STATE) throw std::runtime_error("only a table has keys to select");
  flat_size({&key, 1});
  selected_ = {{.values = &key}, {&only_position, 1}};
  own_key_.set(selected_);
}

[[gnu::flatten]] std::size_t MemoryTable::locate() {
  key_.require();
  if (located_for_ == key_.version()) return located_;
  const bh_value* values = key_.input().tuple.values;
  const std::span positions = key_.input().key_fields;
  hash_ = hash_key(values, positions);
  const auto is_current = [&](const Entry& entry) {
    if (entry.hash != hash_) return false;
    const bh_value* stored = entry.key.data();
    for (const std::size_t position : positions) {
      if (!same_value(*stored++, values[position])) return false;
    }
    return true;
  };
  std::size_t at = hash_ & mask();
  while (entries_[at].used() && !is_current(entries_[at])) at = next(at);
  located_for_ = key_.version();
  located_ = at;
  return at;
}

bool MemoryTable::is_being_read() {
  if (snapshot_ && snapshot_->is_detached()) snapshot_.reset();
  return snapshot_ != nullptr;
}

MemorySnapshot::PageLock MemoryTable::protect(std::size_t slot) {
  return is_being_read() ? snapshot_->preserve(slot) : MemorySnapshot::PageLock();
}

void MemoryTable::note_change(std::size_t slot) {
  Entry& entry = entries_[slot];
  if (entry.changed_in == epoch_) return;
  entry.changed_in = epoch_;
  entry.is_new = false;
  changed_pages_[slot / MemorySnapshot::slots_per_page] = Page::unread;
}

const bh_value* MemoryTable::get() {
  const Entry& entry = entries_[locate()];
  return entry.used() && !has_expired(entry) ? &entry.value.get() : nullptr;
}

void MemoryTable::set(const bh_value& value) {
  const std::size_t slot = locate();
  Entry& entry = entries_[slot];
  const std::uint64_t expires = time_to_live_.expiry(ledger_);
  ++ledger_.writes;
  const bool are_scalars = value.type < BH_STRING && entry.value.get().type < BH_STRING;
  if (!entry.used()) {
    insert(slot, value, expires);
  } else if (entry.changed_in == epoch_ && are_scalars && !snapshot_) {
    entry.value.replace_scalar(value);
    entry.expires = expires;
    ledger_.is_dirty = true;
  } else {
    replace(slot, value, expires);
  }
}

void MemoryTable::replace(std::size_t slot, const bh_value& value, std::uint64_t expires) {
  Entry& entry = entries_[slot];
  // A position that is set again in each `snapshot` is no reason for a further checkpoint.
  if (entry.changed_in != epoch_ && entry.expires == expires && value.type != BH_DOUBLE &&
      same_value(entry.value.get(), value))
    return;
  // The copy is made before the old value goes, since `value` may point into that.
  OwnedValue copy(value);
  const auto lock = protect(slot);
  assign(entry, std::move(copy));
  entry.expires = expires;
  note_change(slot);
  ledger_.is_dirty = true;
}

void MemoryTable::insert(std::size_t slot, const bh_value& value, std::uint64_t expires) {
  if (walks_ > 0) throw std::runtime_error("keys cannot be added inside for_each");
  gathered_.clear();
  for (const std::size_t position : key_.input().key_fields)
    gathered_.push_back(key_.input().tuple.values[position]);
  OwnedValues key(gathered_);
  OwnedValue copy(value);
  {
    const auto lock = protect(slot);
    Entry& entry = entries_[slot];
    fill(entry, std::move(key), hash_, std::move(copy));
    entry.expires = expires;
    note_change(slot);
    entry.is_new = true;
  }
  ledger_.is_dirty = true;
  if (size_ * 4 > entries_.size() * 3) reserve(size_);
}

void MemoryTable::fill(Entry& entry, OwnedValues key, std::uint64_t hash, OwnedValue value) {
  entry.key = std::move(key);
  entry.value = std::move(value);
  entry.hash = hash;
  ++size_;
  ledger_.keys.add();
  ledger_.bytes.add(bytes_of(entry));
  if (index_ != nullptr) index_->add(key_of(entry));
}

inline void MemoryTable::assign(Entry& entry, OwnedValue value) {
  if (value.get().type >= BH_STRING || entry.value.get().type >= BH_STRING)
    ledger_.bytes.add(storage_size(value.get()) - storage_size(entry.value.get()));
  entry.value = std::move(value);
}

void MemoryTable::erase() {
  const std::size_t at = locate();
  if (!entries_[at].used()) return;
  if (walks_ > 0) throw std::runtime_error("keys cannot be erased inside for_each");
  log_erasure(entries_[at]);
  ++ledger_.writes;
  ledger_.is_dirty = true;
  remove(at);
}

void MemoryTable::log_erasure(const Entry& entry) {
  const bool is_in_no_snapshot = entry.changed_in == epoch_ && entry.is_new;
  if (ledger_.keeps_changes && !is_in_no_snapshot) entry.encode_erase(erasures_.tail(), key_size_);
}

MemoryEntry MemoryTable::take(std::size_t slot) {
  const auto lock = protect(slot);
  // The snapshot has the entry by now, and must not read it again in its new slot.
  if (snapshot_) note_change(slot);
  return std::exchange(entries_[slot], {});
}

void MemoryTable::remove(std::size_t hole) {
  if (index_ != nullptr) index_->remove(key_of(entries_[hole]));
  ledger_.keys.subtract(1);
  ledger_.bytes.subtract(bytes_of(take(hole)));
  // Later entries of the run move back, unless that would put one before its home.
  for (std::size_t at = next(hole); entries_[at].used(); at = next(at)) {
    if (((at - entries_[at].hash) & mask()) < ((at - hole) & mask())) continue;
    Entry moved = take(at);
    const auto lock = protect(hole);
    entries_[hole] = std::move(moved);
    changed_pages_[hole / MemorySnapshot::slots_per_page] = Page::unread;
    hole = at;
  }
  --size_;
  located_for_.reset();
}

void MemoryTable::for_each(const Visitor& visit) {
  if (scope_ == BH_TASK_STATE) throw std::runtime_error("for_each needs keyed state");
  ++walks_;
  for (const Entry& entry : entries_) {
    if (!entry.used() || has_expired(entry)) continue;
    if (!visit({sizeof(bh_tuple), 0, entry.key.data(), shape_, BH_NO_TIME}, entry.value.get()))
      break;
  }
  --walks_;
}

bool MemoryTable::sweep() {
  if (time_to_live_.milliseconds == 0 || size_ == 0) return false;
  for (std::size_t left = std::max<std::size_t>(entries_.size() / 128, 1024); left > 0; --left) {
    swept_ = next(swept_);
    while (entries_[swept_].used() && has_expired(entries_[swept_])) {
      // An unchanged entry needs no erasure, since its time of expiry is saved.
      if (entries_[swept_].changed_in == epoch_) log_erasure(entries_[swept_]);
      remove(swept_);
    }
  }
  return true;
}

void MemoryTable::reserve(std::size_t keys) {
  const std::size_t capacity = std::bit_ceil(keys * 4 / 3 + 2);
  if (capacity <= entries_.size()) return;
  if (!is_being_read()) {
    rehash(capacity);
    return;
  }
  snapshot_->move_entries(entries_, [&] {
    rehash(capacity);
    return std::span<const Entry>(entries_);
  });
}

void MemoryTable::rehash(std::size_t capacity) {
  changed_pages_.assign(MemorySnapshot::pages_for(capacity), Page::unread);
  for (Entry& entry : std::exchange(entries_, on_huge_pages<Entry>(capacity))) {
    if (!entry.used()) continue;
    std::size_t at = entry.hash & mask();
    while (entries_[at].used()) at = next(at);
    entries_[at] = std::move(entry);
  }
  located_for_.reset();
}

std::shared_ptr<StateSnapshot> MemoryTable::snapshot(bool full) {
  MemorySnapshot::Contents contents{entries_, {}, erasures_.take(), key_size_, epoch_, full};
  contents.pages = std::exchange(changed_pages_, std::vector(changed_pages_.size(), Page::done));
  if (full) {
    std::ranges::fill(contents.pages, Page::unread);
    contents.erasures.clear();
  }
  ++epoch_;
  snapshot_ = std::make_shared<MemorySnapshot>(std::move(contents));
  return snapshot_;
}

void MemoryTable::restore(Values key, std::uint64_t hash, const bh_value* value,
                          std::uint64_t expires) {
  if (key.size() != key_size_) throw std::runtime_error("a saved key has the wrong size");
  located_for_.reset();
  std::size_t at = hash & mask();
  while (entries_[at].used() && (entries_[at].hash != hash ||
                                 !std::ranges::equal(key_of(entries_[at]), key, same_value))) {
    at = next(at);
  }
  Entry& entry = entries_[at];
  if (value == nullptr || time_to_live_.has_passed(expires, ledger_)) {
    if (entry.used()) remove(at);
    return;
  }
  if (entry.used()) {
    assign(entry, OwnedValue(*value));
  } else {
    fill(entry, OwnedValues(key), hash, OwnedValue(*value));
  }
  entry.expires = expires;
  reserve(size_);
}

}  // namespace bulkhead::engine
