// Reads a MemoryTable as it was at one moment, while its task goes on changing it.
//
// Nothing is copied when the snapshot is taken. The reader walks the live slots page by page, and
// encodes the entries that the task has not changed since. Before the task first changes an entry
// on a page that is still unread, it encodes that one entry itself, and the reader gets those last.
// A spin lock for each page keeps the two apart, and neither holds one while it waits for a disk.
#pragma once

#include <mutex>

#include "daemon/engine/state/backend.hpp"
#include "daemon/engine/state/memory_entry.hpp"

namespace bulkhead::engine {

class MemorySnapshot final : public StateSnapshot {
 public:
  static constexpr std::size_t slots_per_page = 64;

  enum class Page : std::uint8_t { done, unread, locked };

  /// Keeps the reader away from one page while the task changes it.
  class PageLock {
   public:
    explicit PageLock(Page* page = nullptr) : page_(page) {}
    PageLock(const PageLock&) = delete;
    PageLock& operator=(const PageLock&) = delete;
    ~PageLock() {
      if (page_ != nullptr) std::atomic_ref(*page_).store(Page::unread, std::memory_order_release);
    }

   private:
    Page* page_;
  };

  struct Contents {
    std::span<const MemoryEntry> entries;
    std::vector<Page> pages;  ///< those that hold no wanted entry may be done from the start
    std::vector<std::string> erasures;
    std::size_t key_size;
    std::uint32_t epoch;  ///< the one that this snapshot ends
    bool full;
  };

  explicit MemorySnapshot(Contents contents) : contents_(std::move(contents)) {}

  static std::size_t pages_for(std::size_t slots) {
    return (slots + slots_per_page - 1) / slots_per_page;
  }

  void read(const Sink& sink) override;

  // The rest is for the task's thread.

  /// True once the reader needs the table no more.
  [[nodiscard]] bool is_detached() const { return is_detached_; }
  /// Call it before a slot changes, and give the entry the next epoch before the lock ends.
  PageLock preserve(std::size_t slot);
  /// Has `rehash` move all entries to new slots, which it returns.
  void move_entries(std::span<MemoryEntry> old,
                    const std::function<std::span<const MemoryEntry>()>& rehash);
  /// Encodes all that is unread, so that the table can be destroyed.
  void detach();

 private:
  [[nodiscard]] bool wants(const MemoryEntry& entry) const;
  /// False if the page is done.
  bool lock(std::size_t page);
  void read_next_page(std::string& out);
  /// Returns no bytes once all pages are done.
  std::string read_next_chunk();

  Contents contents_;
  OperationLog preserved_;  ///< the task's until the snapshot is detached
  std::mutex mutex_;        ///< keeps the slots in their place while pages are read
  std::size_t next_page_ = 0;
  std::atomic<bool> is_detached_{false};
};

}  // namespace bulkhead::engine
