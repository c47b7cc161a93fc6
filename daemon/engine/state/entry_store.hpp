// Stores the entries of one table of the memory backend, with their times to live and the changes
// since the last snapshot. The table itself keeps the index that finds an entry.
#pragma once

#include "daemon/engine/state/memory_snapshot.hpp"

namespace bulkhead::engine {

template <class Entry>
class EntryStore {
 public:
  /// `fields` is the number of the grouping's fields, and `overhead` what an index takes for each
  /// entry.
  EntryStore(StateLedger& ledger, std::size_t fields, std::size_t overhead)
      : ledger_(ledger), fields_(fields), overhead_(overhead) {}
  EntryStore(const EntryStore&) = delete;
  EntryStore& operator=(const EntryStore&) = delete;
  ~EntryStore() {
    // With no other owner, nobody will read the snapshot.
    if (snapshot_.use_count() > 1) snapshot_->detach();
    ledger_.keys.subtract(size());
    for (ItemId id = 0; id < end(); ++id) {
      if (entries_[id].is_used) ledger_.bytes.subtract(bytes_of(entries_[id]));
    }
  }

  TimeToLive time_to_live;

  Entry& operator[](ItemId id) const { return entries_[id]; }
  [[nodiscard]] ItemId end() const { return entries_.end(); }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] std::size_t fields() const { return fields_; }
  [[nodiscard]] bool has_passed(std::uint64_t expiry) const {
    return time_to_live.has_passed(expiry, ledger_);
  }
  /// Null if it has expired.
  [[nodiscard]] const bh_value* value_of(const Entry& entry) const {
    return has_passed(entry.expires) ? nullptr : &entry.value.get();
  }

  /// `set_key` gives the new entry its key, and cannot fail.
  template <class SetKey>
  ItemId add(const bh_value& value, SetKey set_key) {
    const ItemId id = create(value, time_to_live.expiry(ledger_), true, set_key);
    ledger_.note_write();
    ledger_.is_dirty = true;
    return id;
  }

  /// The value may point into the entry's own.
  void set(ItemId id, Entry& entry, const bh_value& value) {
    if (set_in_place(entry, value)) [[likely]]
      return;
    ledger_.note_write();
    replace(id, value, time_to_live.expiry(ledger_));
  }
  /// The usual `set`, which cannot fail. False, with no effect, for any other.
  bool set_in_place(Entry& entry, const bh_value& value) {
    // A snapshot reads no more than the epoch of an entry that has changed since.
    if (entry.changed_in != epoch_ || !entry.value.overwrite(value)) [[unlikely]]
      return false;
    entry.expires = time_to_live.expiry(ledger_);
    ledger_.note_write();
    ledger_.is_dirty = true;
    return true;
  }

  void erase(ItemId id) {
    log_erasure(entries_[id]);
    ledger_.note_write();
    ledger_.is_dirty = true;
    forget(id);
  }

  // These three carry out saved operations, and are no changes for the next snapshot.
  template <class SetKey>
  ItemId add_saved(const bh_value& value, std::uint64_t expires, SetKey set_key) {
    return create(value, expires, false, set_key);
  }
  void set_saved(ItemId id, const bh_value& value, std::uint64_t expires) {
    assign(entries_[id], OwnedValue(value));
    entries_[id].expires = expires;
  }
  void forget(ItemId id) {
    Entry& entry = entries_[id];
    ledger_.keys.subtract(1);
    const std::size_t bytes = bytes_of(entry);
    ledger_.bytes.subtract(bytes);
    {
      const PageLock lock = protect(id);
      entry.is_used = false;
    }
    // The next entry in this place is likely to have a value of the same shape.
    if (bytes > largest_entry_kept || end() - size() >= most_values_kept) entry.value = {};
    entry.clear_key();
    entries_.release(id);
  }

  /// Has `remove` take some entries that have expired out of the index, and `forget` them. False if
  /// none can expire.
  template <class Remove>
  bool sweep(Remove remove) {
    if (time_to_live.milliseconds == 0 || size() == 0) return false;
    for (std::size_t left = std::max<std::size_t>(end() / 128, 1024); left > 0; --left) {
      swept_ = swept_ + 1 < end() ? swept_ + 1 : 0;
      const Entry& entry = entries_[swept_];
      if (!entry.is_used || !has_passed(entry.expires)) continue;
      // An unchanged entry needs no erasure, since its time of expiry is saved.
      if (entry.changed_in == epoch_) log_erasure(entry);
      if (ledger_.on_expiry) {
        std::string key;
        entry.encode_key(key, fields_);
        ledger_.on_expiry(key);
      }
      remove(swept_);
    }
    return true;
  }

  std::shared_ptr<StateSnapshot> snapshot(bool full) {
    std::vector pages(changed_pages_.size(), PageState::done);
    pages.swap(changed_pages_);
    std::vector<std::string> erasures = erasures_.take();
    if (full) {
      std::ranges::fill(pages, PageState::unread);
      erasures.clear();
    }
    snapshot_ = std::make_shared<Snapshot>(typename Snapshot::Contents{
        entries_, end(), std::move(pages), std::move(erasures), fields_, epoch_++, full});
    return snapshot_;
  }

 private:
  using Snapshot = MemorySnapshot<Entry>;

  // Up to this size and number, entries that are erased keep the memory of their values.
  static constexpr std::size_t largest_entry_kept = 256;
  static constexpr std::size_t most_values_kept = 1 << 16;

  static std::size_t allocated_bytes(const bh_value& value) {
    return value.type < BH_STRING ? 0 : sizeof value + content_size(value);
  }
  [[nodiscard]] std::size_t bytes_of(const Entry& entry) const {
    return sizeof entry + overhead_ + entry.key_bytes(fields_) + allocated_bytes(entry.value.get());
  }

  /// An entry that a snapshot may want changes only while the result of this exists.
  PageLock protect(ItemId id) {
    if (snapshot_ && snapshot_->is_detached()) snapshot_.reset();
    return snapshot_ ? snapshot_->preserve(id) : PageLock();
  }

  void note_change(ItemId id, Entry& entry, bool is_new) {
    entry.changed_in = epoch_;
    entry.is_new = is_new;
    changed_pages_[id / entries_per_page] = PageState::unread;
  }

  template <class SetKey>
  ItemId create(const bh_value& value, std::uint64_t expires, bool is_change, SetKey set_key) {
    if (changed_pages_.size() <= end() / entries_per_page) changed_pages_.emplace_back();
    const ItemId id = entries_.acquire();
    if (const Entry* later = entries_.upcoming(3)) {
      prefetch_item(*later);
      prefetch_content(entries_.upcoming(1)->value.get());
    }
    Entry& entry = entries_[id];
    // A snapshot reads no more than the epoch of an entry that is not used.
    try {
      if (!entry.value.overwrite(value)) entry.value = OwnedValue(value);
    } catch (const std::exception&) {
      entries_.release(id);
      throw;
    }
    set_key(entry);
    entry.expires = expires;
    ledger_.keys.add();
    ledger_.bytes.add(bytes_of(entry));
    const PageLock lock = protect(id);
    entry.is_used = true;
    entry.changed_in = 0;
    if (is_change) note_change(id, entry, true);
    return id;
  }

  [[gnu::noinline]] void replace(ItemId id, const bh_value& value, std::uint64_t expires) {
    Entry& entry = entries_[id];
    if (entry.changed_in != epoch_) {
      // A position that is set again in each `snapshot` is no reason for a further checkpoint.
      if (entry.expires == expires && value.type != BH_DOUBLE &&
          same_value(entry.value.get(), value))
        return;
      const PageLock lock = protect(id);
      note_change(id, entry, false);
    }
    ledger_.is_dirty = true;
    if (!entry.value.overwrite(value)) assign(entry, OwnedValue(value));
    entry.expires = expires;
  }

  void assign(Entry& entry, OwnedValue value) {
    ledger_.bytes.add(allocated_bytes(value.get()) - allocated_bytes(entry.value.get()));
    entry.value = std::move(value);
  }

  void log_erasure(const Entry& entry) {
    const bool is_in_no_snapshot = entry.changed_in == epoch_ && entry.is_new;
    if (!ledger_.keeps_changes || is_in_no_snapshot) return;
    std::string& out = erasures_.tail();
    put_number(out, 0);
    entry.encode_key(out, fields_);
  }

  Pool<Entry> entries_;
  StateLedger& ledger_;
  std::size_t fields_;
  std::size_t overhead_;
  ItemId swept_ = 0;

  std::uint32_t epoch_ = 1;
  std::vector<PageState> changed_pages_;  ///< `unread` where an entry has this epoch
  OperationLog erasures_;
  std::shared_ptr<Snapshot> snapshot_;
};

}  // namespace bulkhead::engine
