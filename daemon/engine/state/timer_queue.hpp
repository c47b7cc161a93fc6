// Orders the timers of a table by when they fire. Timers with the same time and tag, such as those
// of all keys at a window's end, form a list in the order in which they were set.
#pragma once

#include <map>
#include <vector>

#include "daemon/engine/state/pool.hpp"

namespace bulkhead::engine {

class TimerQueue {
 public:
  [[nodiscard]] bool empty() const { return lists_.empty(); }
  [[nodiscard]] std::int64_t first_time() const { return lists_.begin()->first.first; }
  [[nodiscard]] ItemId first() const { return lists_.begin()->second.first; }
  /// Replaces the content of `ids` with up to that many of the first timers.
  void list_first(std::size_t count, std::vector<ItemId>& ids) const;
  void add(ItemId id, std::int64_t time, std::int64_t tag);
  void remove(ItemId id);

 private:
  static constexpr ItemId none = UINT32_MAX;

  struct List {
    ItemId first = none;
    ItemId last = none;
  };
  /// By time and tag.
  using Lists = std::map<std::pair<std::int64_t, std::int64_t>, List>;

  struct Place {
    Lists::iterator list;
    ItemId previous;
    ItemId next;
  };

  Lists lists_;
  std::vector<Place> places_;  ///< by id
};

}  // namespace bulkhead::engine
