// Numbered items that never move. They lie in chunks, each twice as large as the one before, so
// that a small pool is small, and another thread can read an item while the pool grows.
#pragma once

#include <sys/mman.h>

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

namespace bulkhead::engine {

using ItemId = std::uint32_t;

/// Nearly each look-up in a large table would otherwise miss the TLB as well as the cache.
inline void ask_for_huge_pages(void* start, std::size_t size) {
  constexpr std::size_t huge_page = 2 << 20;
  if (std::align(huge_page, huge_page, start, size) != nullptr)
    madvise(start, size / huge_page * huge_page, MADV_HUGEPAGE);
}

template <class Item>
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    for (ItemId id = 0; id < end_; ++id) std::destroy_at(&(*this)[id]);
    for (Item* chunk : chunks_) ::operator delete(chunk);
  }

  Item& operator[](ItemId id) const {
    const std::size_t place = id + first_chunk_size;
    const int top_bit = std::bit_width(place | 1) - 1;
    return chunks_[top_bit - first_chunk_bits][place ^ std::size_t{1} << top_bit];
  }
  /// All ids are below it.
  [[nodiscard]] ItemId end() const { return end_; }
  [[nodiscard]] std::size_t size() const { return end_ - free_.size(); }

  /// An item that is new, or as it was when it was released.
  ItemId acquire() {
    if (free_.empty()) return append();
    const ItemId id = free_.back();
    free_.pop_back();
    return id;
  }
  /// The item that `acquire` would give after that many others, or null if it would be a new one.
  [[nodiscard]] const Item* upcoming(std::size_t others) const {
    return others < free_.size() ? &(*this)[free_.rbegin()[others]] : nullptr;
  }
  void release(ItemId id) { free_.push_back(id); }

 private:
  static constexpr int first_chunk_bits = 2;
  static constexpr std::size_t first_chunk_size = 1 << first_chunk_bits;
  static constexpr ItemId most_items = 3U << 30;

  ItemId append() {
    if (end_ == most_items)
      throw std::runtime_error("a task's state has too many entries; use the disk backend");
    if (const std::size_t place = end_ + first_chunk_size; std::has_single_bit(place)) {
      auto* chunk = static_cast<Item*>(::operator new(place * sizeof(Item)));
      ask_for_huge_pages(chunk, place * sizeof(Item));
      chunks_[std::countr_zero(place) - first_chunk_bits] = chunk;
    }
    std::construct_at(&(*this)[end_]);
    return end_++;
  }

  std::array<Item*, 32 - first_chunk_bits> chunks_{};
  ItemId end_ = 0;
  std::vector<ItemId> free_;
};

}  // namespace bulkhead::engine
