#include "daemon/engine/state/subkey_index.hpp"

#include <algorithm>

namespace bulkhead::engine {
namespace {

constexpr std::size_t most_slots_in_page = 32;
/// An index that becomes empty keeps room for so many, since it will serve another key.
constexpr std::size_t most_slots_kept = 8;

}  // namespace

SubkeyIndex::Place SubkeyIndex::page_for(const bh_value& subkey) {
  const BoundOrder is_below;
  if (!later_ || is_below(subkey, later_->begin()->first)) return begin();
  const bool is_in_last = !is_below(subkey, later_->rbegin()->first);
  return page_before(is_in_last ? later_->end() : later_->upper_bound(subkey));
}

[[gnu::flatten]] SubkeyIndex::Place SubkeyIndex::find(const bh_value& subkey) {
  Place place = page_for(subkey);
  const Page& page = *place.page;
  const auto order_of = [&subkey](const Slot& slot) {
    return compare_subkeys(slot.subkey, subkey);
  };
  int order = page.empty() ? -1 : order_of(page.back());
  if (order <= 0) {
    place.index = page.size() - (order == 0 ? 1 : 0);
  } else if (order = order_of(page.front()); order < 0) {
    const auto is_below = [&](const Slot& slot) { return order_of(slot) < 0; };
    place.index = std::partition_point(page.begin() + 1, page.end() - 1, is_below) - page.begin();
    order = order_of(place.slot());
  }
  place.is_equal = order == 0;
  return place;
}

void SubkeyIndex::insert(const Place& place, const Slot& slot) {
  Page& page = *place.page;
  if (page.size() == most_slots_in_page) {
    split_and_insert(place, slot);
  } else if (place.index == page.size()) {
    page.push_back(slot);
  } else {
    page.insert(page.begin() + static_cast<std::ptrdiff_t>(place.index), slot);
  }
}

void SubkeyIndex::split_and_insert(const Place& place, const Slot& slot) {
  Page& page = *place.page;
  // Subkeys that keep rising leave full pages behind.
  const bool is_rising =
      place.index == page.size() && (!later_ || place.next_page == later_->end());
  const auto kept = static_cast<std::ptrdiff_t>(is_rising ? page.size() : page.size() / 2);
  const auto index = static_cast<std::ptrdiff_t>(place.index);
  const bool is_in_upper = is_rising || index > kept;

  Page upper;
  upper.reserve(most_slots_in_page);
  upper.assign(page.begin() + kept, page.end());
  if (is_in_upper) upper.insert(upper.begin() + (index - kept), slot);
  OwnedValue bound(upper.front().subkey);
  if (later_) {
    later_->emplace_hint(place.next_page, std::move(bound), std::move(upper));
  } else {
    auto pages = std::make_unique<LaterPages>();
    pages->emplace(std::move(bound), std::move(upper));
    later_ = std::move(pages);
  }
  page.erase(page.begin() + kept, page.end());
  if (!is_in_upper) page.insert(page.begin() + index, slot);
}

void SubkeyIndex::erase(const Place& place) {
  Page& page = *place.page;
  page.erase(page.begin() + static_cast<std::ptrdiff_t>(place.index));
  if (!page.empty()) {
    // Pages are never merged. The two at the ends will soon be filled or emptied.
    const bool is_inner = &page != &first_ && place.next_page != later_->end();
    if (is_inner && 4 * page.size() <= page.capacity()) page.shrink_to_fit();
    return;
  }
  if (!later_) {
    if (first_.capacity() > most_slots_kept) {
      // Neither a move nor shrink_to_fit goes back to the room that it has in itself.
      std::destroy_at(&first_);
      std::construct_at(&first_);
    }
    return;
  }
  if (&page == &first_) {
    first_ = std::move(later_->begin()->second);
    later_->erase(later_->begin());
  } else {
    later_->erase(std::prev(place.next_page));
  }
  if (later_->empty()) later_.reset();
}

}  // namespace bulkhead::engine
