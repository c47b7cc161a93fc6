// Finds numbered items by their hashes, with linear probing. A slot has only 32 bits of a hash and
// a number, so growing moves little and the items themselves never move.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "daemon/engine/state/pool.hpp"
#include "daemon/engine/state/prefetch.hpp"

namespace bulkhead::engine {

class HashIndex {
 public:
  /// The item with that hash for which `matches` is true.
  template <class Matches>
  [[nodiscard]] std::optional<ItemId> find(std::uint32_t hash, Matches matches) const {
    for (std::size_t at = hash & mask_; slots_[at].is_used(); at = next(at)) {
      if (slots_[at].hash == hash && matches(slots_[at].id())) return slots_[at].id();
    }
    return std::nullopt;
  }

  /// `reserve` must have made room for it.
  void add(std::uint32_t hash, ItemId id) { place({hash, id + 1}); }
  /// The item must be there.
  void remove(std::uint32_t hash, ItemId id);
  /// Makes room for that many items in all.
  void reserve(std::size_t items) {
    if (items * 4 > slots_.size() * 3) grow(items);
  }

  void prefetch(std::uint32_t hash) const { prefetch_line(&slots_[hash & mask_]); }
  /// Has the home slots of those keys fetched side by side, and then calls `fetch` for each key
  /// with the item in that slot or the next, or with item 0, and whether it has the key's hash.
  /// Nothing branches on what is fetched, since a wrong guess of the processor's would end the
  /// overlap.
  template <class Fetch>
  void prefetch(KeyHashes keys, Fetch fetch) const {
    const Slot* const slots = slots_.data();
    const std::size_t mask = mask_;
    for (const std::uint32_t hash : keys) prefetch_line(&slots[hash & mask]);
    for (const std::uint32_t hash : keys) {
      const Slot slot = slots[(hash + (slots[hash & mask].hash != hash ? 1 : 0)) & mask];
      fetch(std::max<ItemId>(slot.id_from_one, 1) - 1, (slot.hash == hash) & slot.is_used());
    }
  }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    ItemId id_from_one = 0;

    [[nodiscard]] bool is_used() const { return id_from_one != 0; }
    [[nodiscard]] ItemId id() const { return id_from_one - 1; }
  };

  [[nodiscard]] std::size_t next(std::size_t at) const { return (at + 1) & mask_; }
  void place(Slot slot) {
    std::size_t at = slot.hash & mask_;
    while (slots_[at].is_used()) at = next(at);
    slots_[at] = slot;
  }
  void grow(std::size_t items);

  std::vector<Slot> slots_{4};
  std::size_t mask_ = 3;
};

}  // namespace bulkhead::engine
