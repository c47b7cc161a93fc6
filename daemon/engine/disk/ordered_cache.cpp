#include "daemon/engine/disk/ordered_cache.hpp"

#include "daemon/engine/disk/row_keys.hpp"

namespace bulkhead::engine {
namespace {

/// With the nodes, strings and allocations that each takes.
constexpr std::size_t row_overhead = 176;
constexpr std::size_t partition_overhead = 272;
constexpr std::size_t erasure_overhead = 96;

/// A chunk has that much of the cache at most, or one row.
constexpr std::size_t chunk_cache_bytes = 32 << 10;
constexpr std::string_view last_suffix{&after_all_values, 1};

std::size_t cached_size(std::string_view key, std::string_view operation) {
  return row_overhead + key.size() + operation.size();
}

}  // namespace

void OrderedCache::select(const std::string& prefix) {
  if (partitions_.empty() || partitions_.front().prefix != prefix) {
    if (const auto found = by_prefix_.find(prefix); found != by_prefix_.end()) {
      partitions_.splice(partitions_.begin(), partitions_, found->second);
    } else {
      partitions_.push_front({prefix});
      by_prefix_.emplace(partitions_.front().prefix, partitions_.begin());
      rows_.cached.add(partition_overhead + prefix.size());
      load_from({});
    }
  }
  trim();
}

bool OrderedCache::is_erased(std::string_view key) const {
  return erased_.contains(key) || frozen_erased_.contains(key);
}

OrderedCache::Rows::iterator OrderedCache::insert(std::string_view suffix,
                                                  std::string_view operation, bool is_stored) {
  Rows& cached = partitions_.front().rows;
  rows_.cached.add(cached_size(suffix, operation));
  return cached.emplace_hint(cached.end(), suffix, Row{std::string(operation), clean, is_stored});
}

OrderedCache::Rows::iterator OrderedCache::find(const std::string& suffix) {
  Partition& partition = partitions_.front();
  const auto found = partition.rows.find(suffix);
  if (found != partition.rows.end() || partition.knows(suffix)) return found;
  key_.assign(partition.prefix).append(suffix);
  if (is_erased(key_) || !rows_.store().get(key_, loaded_)) return found;
  return insert(suffix, loaded_, true);
}

std::string_view OrderedCache::get(const std::string& suffix) {
  const auto found = find(suffix);
  if (found == partitions_.front().rows.end()) return {};
  return found->second.operation;
}

bool OrderedCache::set(const std::string& suffix, std::string_view operation) {
  Partition& partition = partitions_.front();
  auto found = find(suffix);
  if (found == partition.rows.end()) {
    key_.assign(partition.prefix).append(suffix);
    const bool is_stored = erased_.erase(key_) > 0;
    if (is_stored) rows_.cached.subtract(erasure_overhead + key_.size());
    found = insert(suffix, operation, is_stored);
    rows_.count_added();
    rows_.count_bytes(0, operation.size());
  } else {
    std::string& cached = found->second.operation;
    if (cached == operation) return false;
    rows_.cached.add(operation.size() - cached.size());
    rows_.count_bytes(cached.size(), operation.size());
    cached = operation;
    if (cached.capacity() > 2 * cached.size()) cached.shrink_to_fit();
  }
  if (found->second.dirty_at == clean) {
    found->second.dirty_at = dirty_.size();
    dirty_.push_back({&partition, found});
  }
  rows_.ledger.is_dirty = true;
  return true;
}

bool OrderedCache::erase(const std::string& suffix) {
  Partition& partition = partitions_.front();
  const auto found = find(suffix);
  if (found == partition.rows.end()) return false;
  Row& row = found->second;
  if (row.is_stored) {
    erased_.insert(erased_.end(), partition.prefix + suffix);
    rows_.cached.add(erasure_overhead + partition.prefix.size() + suffix.size());
  }
  mark_clean(row);
  rows_.count_removed();
  rows_.count_bytes(row.operation.size(), 0);
  rows_.cached.subtract(cached_size(suffix, row.operation));
  partition.rows.erase(found);
  rows_.ledger.is_dirty = true;
  return true;
}

void OrderedCache::mark_clean(Row& row) {
  if (row.dirty_at == clean) return;
  dirty_.back().row->second.dirty_at = row.dirty_at;
  dirty_[row.dirty_at] = dirty_.back();
  dirty_.pop_back();
  row.dirty_at = clean;
}

std::string_view OrderedCache::first_from(std::string& suffix) {
  const Partition& partition = partitions_.front();
  while (suffix != last_suffix) {
    if (!partition.knows(suffix)) load_from(suffix);
    const auto found = partition.rows.lower_bound(suffix);
    if (found != partition.rows.end() && found->first < partition.known_to) {
      suffix = found->first;
      return found->second.operation;
    }
    suffix = partition.known_to;
  }
  return {};
}

std::string_view OrderedCache::last_before(std::string& suffix) {
  const Partition& partition = partitions_.front();
  while (!suffix.empty()) {
    if (suffix <= partition.known_from || suffix > partition.known_to) load_before(suffix);
    const auto after = partition.rows.lower_bound(suffix);
    if (after != partition.rows.begin() && std::prev(after)->first >= partition.known_from) {
      suffix = std::prev(after)->first;
      return std::prev(after)->second.operation;
    }
    suffix = partition.known_from;
  }
  return {};
}

void OrderedCache::adopt(KeyValueStore::Row row) {
  const Partition& partition = partitions_.front();
  const std::string suffix(row.key.substr(partition.prefix.size()));
  if (!partition.rows.contains(suffix) && !is_erased(row.key)) insert(suffix, row.value, true);
}

void OrderedCache::load_from(const std::string& suffix) {
  Partition& partition = partitions_.front();
  std::string end(last_suffix);
  if (rows_.may_have_rows()) {
    const auto cursor = rows_.store().scan(partition.prefix + suffix, partition.prefix + end);
    std::size_t bytes = 0;
    for (KeyValueStore::Row row; cursor->next(row); bytes += cached_size(row.key, row.value)) {
      if (bytes >= chunk_cache_bytes) {
        end = row.key.substr(partition.prefix.size());
        break;
      }
      adopt(row);
    }
  }
  if (suffix != partition.known_to) partition.known_from = suffix;
  partition.known_to = std::move(end);
}

void OrderedCache::load_before(const std::string& suffix) {
  Partition& partition = partitions_.front();
  std::string start;
  const auto cursor = rows_.store().scan(partition.prefix, partition.prefix + suffix,
                                         KeyValueStore::Direction::backward);
  std::size_t bytes = 0;
  for (KeyValueStore::Row row; start.empty() && cursor->next(row);) {
    adopt(row);
    bytes += cached_size(row.key, row.value);
    if (bytes >= chunk_cache_bytes) start = row.key.substr(partition.prefix.size());
  }
  if (suffix != partition.known_from) partition.known_to = suffix;
  partition.known_from = std::move(start);
}

void OrderedCache::forget_frozen_erasures() {
  for (const std::string& key : frozen_erased_)
    rows_.cached.subtract(erasure_overhead + key.size());
  frozen_erased_.clear();
}

/// The last seal must have been made.
void OrderedCache::stage_changes(bool may_write) {
  forget_frozen_erasures();
  for (const std::string& key : erased_) rows_.stage(key, {});
  frozen_erased_.swap(erased_);
  for (const auto& [partition, row] : dirty_) {
    rows_.stage(key_.assign(partition->prefix).append(row->first), row->second.operation);
    row->second.dirty_at = clean;
    row->second.is_stored = true;
    if (may_write) rows_.write_if_large();
  }
  dirty_.clear();
}

std::shared_ptr<StateSnapshot> OrderedCache::freeze() {
  stage_changes(false);
  return rows_.freeze();
}

void OrderedCache::trim() {
  if (partitions_.empty() || !rows_.must_evict()) return;
  const std::size_t target_bytes = rows_.cached.bytes() * 3 / 4;
  stage_changes(true);
  rows_.write();
  forget_frozen_erasures();
  while (rows_.cached.bytes() > target_bytes) {
    Partition& oldest = partitions_.back();
    evict_from(oldest, target_bytes);
    if (partitions_.size() == 1 || !oldest.rows.empty()) return;
    rows_.cached.subtract(partition_overhead + oldest.prefix.size());
    by_prefix_.erase(oldest.prefix);
    partitions_.pop_back();
  }
}

/// The start of the known range stays for longest, since the next timers are there.
void OrderedCache::evict_from(Partition& partition, std::size_t target_bytes) {
  Rows& cached = partition.rows;
  while (!cached.empty() && rows_.cached.bytes() > target_bytes) {
    const bool has_row_before_range = cached.begin()->first < partition.known_from;
    const auto row = has_row_before_range ? cached.begin() : std::prev(cached.end());
    if (partition.knows(row->first)) partition.known_to = row->first;
    rows_.cached.subtract(cached_size(row->first, row->second.operation));
    cached.erase(row);
  }
}

}  // namespace bulkhead::engine
