#include "positions.hpp"

#include <bulkhead/ext/unwritten.h>

namespace bulkhead::builtins::kafka {
namespace {

/// The oldest checkpoint with rows that a sink has yet to write.
std::uint64_t oldest_unwritten(const Context& context) {
  const void* calls = bh_extension(context.raw().host, BH_UNWRITTEN);
  return static_cast<const bh_unwritten*>(calls)->oldest(context.raw().task);
}

}  // namespace

Fingerprint Fingerprint::of(const rd_kafka_message_t& message, std::uint64_t cluster) {
  const auto time = static_cast<std::uint64_t>(rd_kafka_message_timestamp(&message, nullptr));
  const std::uint64_t hash = cluster ^ time ^ (message.len << 42) ^ (message.key_len << 54);
  return {message.offset, static_cast<std::int64_t>(hash)};
}

std::shared_ptr<Positions> Positions::of(const Context& context) {
  // Having asked once, the task still hears of the rows of a sink that closes before it does.
  std::ignore = oldest_unwritten(context);
  return shared_instance<Positions>(std::string(context.topology()) + '/' +
                                    std::string(context.component()));
}

void Positions::restore(const SavedPositions& saved, const std::string& group) {
  const std::lock_guard lock(mutex_);
  header_.group = group;
  header_.began_empty = saved.began_empty;
  if (!saved.group.empty() && saved.group != group) return;
  if (saved.version < header_.version) return;
  if (saved.version > header_.version) {
    progress_.clear();
    header_.version = saved.version;
    header_.seek = saved.seek;
  }
  header_.has_started = header_.has_started || saved.has_started || !saved.partitions.empty();
  for (const auto& [partition, position] : saved.partitions) {
    Progress& known = progress_locked(partition);
    if (position.offset <= known.done.offset) continue;
    known.done = position;
    known.taken = position.offset;
  }
}

Positions::Progress& Positions::progress_locked(const Partition& partition) {
  const auto [entry, is_new] = progress_.try_emplace(partition);
  if (is_new) entry->second.partition = partition;
  return entry->second;
}

Positions::Progress& Positions::progress(const Partition& partition) {
  const std::lock_guard lock(mutex_);
  return progress_locked(partition);
}

std::vector<Positions::Progress*> Positions::all() {
  const std::lock_guard lock(mutex_);
  std::vector<Progress*> all;
  all.reserve(progress_.size());
  for (auto& [partition, progress] : progress_) all.push_back(&progress);
  return all;
}

SavedPositions Positions::current_locked() {
  SavedPositions saved = header_;
  for (auto& [partition, progress] : progress_) {
    const std::lock_guard lock(progress.mutex);
    if (progress.done.offset >= 0) saved.partitions[partition] = progress.done;
  }
  return saved;
}

SavedPositions Positions::current() {
  const std::lock_guard lock(mutex_);
  return current_locked();
}

void Positions::reset_locked(const Partition& partition, const PartitionPosition& position) {
  ++header_.version;
  Progress& progress = progress_locked(partition);
  const std::lock_guard lock(progress.mutex);
  progress.done = position;
  progress.taken = position.offset;
  progress.to_commit = -1;
  progress.committed = -1;
}

void Positions::reset(const Partition& partition, const PartitionPosition& position) {
  const std::lock_guard lock(mutex_);
  reset_locked(partition, position);
}

void Positions::request_seek(Seek seek) {
  const std::lock_guard lock(mutex_);
  ++header_.version;
  header_.seek = std::move(seek);
}

void Positions::accept_empty_start() {
  const std::lock_guard lock(mutex_);
  header_.began_empty = false;
}

void Positions::start_at(const std::map<Partition, PartitionPosition>& starts) {
  const std::lock_guard lock(mutex_);
  for (const auto& [partition, position] : starts) reset_locked(partition, position);
  ++header_.version;
  header_.has_started = true;
  header_.seek.to.clear();
}

SavedPositions Positions::snapshot(std::uint64_t checkpoint, bool is_at_rest) {
  const std::lock_guard lock(mutex_);
  for (auto& [partition, progress] : progress_) {
    const std::lock_guard partition_lock(progress.mutex);
    if (is_at_rest) progress.done.offset = progress.taken;
  }
  SavedPositions saved = current_locked();
  unreleased_[checkpoint].positions = saved.partitions;
  return saved;
}

void Positions::hold_back(std::uint64_t checkpoint, const Partition& partition,
                          std::int64_t offset) {
  const std::lock_guard lock(mutex_);
  std::int64_t& oldest = unreleased_[checkpoint].waiting.emplace(partition, offset).first->second;
  oldest = std::min(oldest, offset);
}

void Positions::mark_durable(std::uint64_t checkpoint) {
  const std::lock_guard lock(mutex_);
  durable_ = checkpoint;
}

void Positions::release(const Context& context) {
  const std::lock_guard lock(mutex_);
  const auto end = unreleased_.lower_bound(std::min(durable_ + 1, oldest_unwritten(context)));
  if (end == unreleased_.begin()) return;
  const auto& [positions, waiting] = std::prev(end)->second;
  for (const auto& [partition, position] : positions) {
    Progress& progress = progress_locked(partition);
    const std::lock_guard partition_lock(progress.mutex);
    if (position.epoch <= 0 || position.epoch != progress.done.epoch) continue;
    const auto held = waiting.find(partition);
    progress.to_commit =
        held == waiting.end() ? position.offset : std::min(position.offset, held->second);
  }
  unreleased_.erase(unreleased_.begin(), end);
}

}  // namespace bulkhead::builtins::kafka
