#include "daemon/engine/state/memory_snapshot.hpp"

#include <thread>

namespace bulkhead::engine {

bool MemorySnapshot::wants(const MemoryEntry& entry) const {
  if (!entry.used()) return false;
  return contents_.full ? entry.changed_in != contents_.epoch + 1
                        : entry.changed_in == contents_.epoch;
}

bool MemorySnapshot::lock(std::size_t page) {
  const std::atomic_ref state(contents_.pages[page]);
  for (;; std::this_thread::yield()) {
    Page seen = state.load(std::memory_order_acquire);
    if (seen == Page::done) return false;
    if (seen == Page::unread && state.compare_exchange_strong(seen, Page::locked)) return true;
  }
}

MemorySnapshot::PageLock MemorySnapshot::preserve(std::size_t slot) {
  const std::size_t page = slot / slots_per_page;
  if (!lock(page)) return PageLock();
  const MemoryEntry& entry = contents_.entries[slot];
  try {
    if (wants(entry)) entry.encode_set(preserved_.tail(), contents_.key_size);
  } catch (const std::bad_alloc&) {
    // Half an operation would damage the checkpoint, and the page would stay locked.
    std::terminate();
  }
  return PageLock(&contents_.pages[page]);
}

void MemorySnapshot::move_entries(std::span<MemoryEntry> old,
                                  const std::function<std::span<const MemoryEntry>()>& rehash) {
  const std::lock_guard paused(mutex_);
  if (is_detached_) {
    rehash();
    return;
  }
  // The reader starts over on the new slots, and must pass over the entries that it already has.
  for (MemoryEntry& entry : old.first(std::min(old.size(), next_page_ * slots_per_page))) {
    if (!wants(entry)) continue;
    entry.changed_in = contents_.epoch + 1;
    entry.is_new = false;
  }
  contents_.entries = rehash();
  contents_.pages.assign(pages_for(contents_.entries.size()), Page::unread);
  next_page_ = 0;
}

void MemorySnapshot::detach() {
  const std::lock_guard paused(mutex_);
  while (next_page_ < contents_.pages.size()) read_next_page(preserved_.tail());
  is_detached_ = true;
}

void MemorySnapshot::read_next_page(std::string& out) {
  const std::size_t page = next_page_++;
  if (!lock(page)) return;
  const auto rest = contents_.entries.subspan(page * slots_per_page);
  const auto entries = rest.first(std::min(rest.size(), slots_per_page));
  // Keys lie all over memory.
  for (const MemoryEntry& entry : entries) {
    if (wants(entry)) __builtin_prefetch(entry.key.data());
  }
  for (const MemoryEntry& entry : entries) {
    if (wants(entry)) entry.encode_set(out, contents_.key_size);
  }
  std::atomic_ref(contents_.pages[page]).store(Page::done, std::memory_order_release);
}

std::string MemorySnapshot::read_next_chunk() {
  std::string chunk;
  const std::lock_guard in_place(mutex_);
  while (next_page_ < contents_.pages.size() && chunk.size() < OperationLog::chunk_bytes)
    read_next_page(chunk);
  if (next_page_ == contents_.pages.size()) is_detached_ = true;
  return chunk;
}

void MemorySnapshot::read(const Sink& sink) {
  // First, since a key may have been erased and then set again.
  for (const std::string& chunk : std::exchange(contents_.erasures, {})) sink(chunk);
  for (std::string chunk = read_next_chunk(); !chunk.empty(); chunk = read_next_chunk())
    sink(chunk);
  for (const std::string& chunk : preserved_.take()) sink(chunk);
}

}  // namespace bulkhead::engine
