#include "daemon/engine/disk/disk_database.hpp"

#include "daemon/engine/disk/row_keys.hpp"

namespace bulkhead::engine {

void read_rows(KeyValueStore& store, const std::string& prefix, const StateSnapshot::Sink& sink) {
  constexpr std::size_t piece_bytes = 256 << 10;
  const auto cursor = store.scan(prefix, prefix + after_all_values);
  std::string operations;
  for (KeyValueStore::Row row; cursor->next(row);) {
    operations += row.value;
    if (operations.size() < piece_bytes) continue;
    sink(operations);
    operations.clear();
  }
  sink(operations);
}

void DiskDatabase::open(std::uint64_t saved) {
  const auto waits = [this](const std::string& why) {
    trouble_.set(why.empty() ? why : "waiting until state can be written to disk: " + why,
                 control_.clock().now());
    control_.notify();
    return !control_.is_halted();
  };
  const auto failed = [this](const std::string& why) {
    if (!control_.is_halted()) control_.fail("the state on disk has failed: " + why);
  };
  store_.open(saved, {waits, failed});
  is_open_ = true;
  // The tables in a saved database are from runs that have started from earlier ones.
  last_table_ = (saved + 1) << 24;
  const std::string end(1, after_all_values);
  for (std::uint64_t table = 0;; ++table) {
    const auto cursor = store_.scan(row_prefix(table), end);
    KeyValueStore::Row row;
    if (!cursor->next(row)) return;
    table = read_ordered_number(row.key);
    unclaimed_.insert(table);
  }
}

std::uint64_t DiskDatabase::add_table() {
  const std::lock_guard lock(mutex_);
  has_changed_ = true;
  return ++last_table_;
}

void DiskDatabase::claim(std::uint64_t table) {
  const std::lock_guard lock(mutex_);
  unclaimed_.erase(table);
}

void DiskDatabase::release(std::uint64_t table) {
  const std::lock_guard lock(mutex_);
  unclaimed_.insert(table);
}

std::uint64_t DiskDatabase::freeze(std::uint64_t table, RowBatch changes) {
  const std::lock_guard lock(mutex_);
  frozen_[table] = std::move(changes);
  return seals_ + 1;
}

bool DiskDatabase::await_seal(std::uint64_t seal) {
  if (is_sealed(seal)) return true;
  const std::lock_guard after_any_seal(sealing_);
  return is_sealed(seal);
}

void DiskDatabase::write(RowBatch& changes) {
  if (changes.empty()) return;
  changes.write_to(store_);
  has_changed_ = true;
}

std::uint64_t DiskDatabase::seal(std::uint64_t seal) {
  const std::lock_guard sealing(sealing_);
  if (is_sealed(seal)) return saved_;
  std::unique_lock lock(mutex_);
  std::map<std::uint64_t, RowBatch> frozen = std::exchange(frozen_, {});
  const std::set<std::uint64_t> unclaimed = std::exchange(unclaimed_, {});
  lock.unlock();
  for (const std::uint64_t table : unclaimed) {
    if (frozen.contains(table)) {
      // It was dropped after its task had prepared, so this checkpoint still needs it.
      release(table);
      continue;
    }
    store_.erase_range(row_prefix(table), row_prefix(table + 1));
    has_changed_ = true;
  }
  for (auto& [table, changes] : frozen) write(changes);
  if (has_changed_.exchange(false) || store_.has_shrunk()) saved_ = store_.save();
  seals_ = seal;
  return saved_;
}

void DiskDatabase::commit() {
  std::unique_lock sealing(sealing_);
  is_in_use_ = std::exchange(committed_seals_, seals_) != seals_;
  if (!is_in_use_) has_changed_ = true;
  const std::uint64_t needed = is_in_use_ ? saved_ : 0;
  sealing.unlock();
  store_.keep_only(needed);
}

}  // namespace bulkhead::engine
