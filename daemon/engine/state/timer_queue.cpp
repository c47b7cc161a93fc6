#include "daemon/engine/state/timer_queue.hpp"

namespace bulkhead::engine {

void TimerQueue::list_first(std::size_t count, std::vector<ItemId>& ids) const {
  ids.clear();
  for (const auto& [when, list] : lists_) {
    for (ItemId id = list.first; id != none; id = places_[id].next) {
      if (ids.size() == count) return;
      ids.push_back(id);
    }
  }
}

void TimerQueue::add(ItemId id, std::int64_t time, std::int64_t tag) {
  if (places_.size() <= id) places_.resize(id + 1);
  // Most timers are later than all others.
  const auto found = lists_.try_emplace(lists_.end(), {time, tag});
  List& list = found->second;
  places_[id] = {found, list.last, none};
  (list.last != none ? places_[list.last].next : list.first) = id;
  list.last = id;
}

void TimerQueue::remove(ItemId id) {
  const Place place = places_[id];
  List& list = place.list->second;
  (place.previous != none ? places_[place.previous].next : list.first) = place.next;
  (place.next != none ? places_[place.next].previous : list.last) = place.previous;
  if (list.first == none) lists_.erase(place.list);
}

}  // namespace bulkhead::engine
