// Orders the entries of one key by their subkeys. It is a B-tree of two levels: sorted arrays, the
// pages, and a tree of those pages. Most keys have one page, and one with a single entry needs no
// allocation. Lists, windows and joins work at the two ends, so those are tried before any search.
#pragma once

#include <boost/container/small_vector.hpp>
#include <bulkhead/operators/values.hpp>
#include <map>

#include "daemon/engine/data/values.hpp"
#include "daemon/engine/state/pool.hpp"

namespace bulkhead::engine {

inline int compare_subkeys(const bh_value& a, const bh_value& b) {
  if (a.type == BH_INTEGER && b.type == BH_INTEGER) [[likely]]
    return operators::compare_numbers(a.as.integer, b.as.integer);
  return operators::compare(a, b);
}

class SubkeyIndex {
 public:
  struct Slot {
    bh_value subkey;  ///< what it points to belongs to the entry
    ItemId id;
  };
  using Page = boost::container::small_vector<Slot, 1>;

  struct BoundOrder {
    using is_transparent = void;

    static bh_value of(const bh_value& value) { return value; }
    static bh_value of(const OwnedValue& value) { return value.get(); }
    bool operator()(const auto& a, const auto& b) const {
      return compare_subkeys(of(a), of(b)) < 0;
    }
  };
  /// By the least subkey that each may hold. None is empty.
  using LaterPages = std::map<OwnedValue, Page, BoundOrder>;

  /// The gap before a slot, or at the end of a page. Any change of the index invalidates it.
  struct Place {
    Page* page;
    LaterPages::iterator next_page;  ///< only if there are later pages
    std::size_t index = 0;
    bool is_equal = false;  ///< the slot after it has the subkey that was looked for

    [[nodiscard]] const Slot& slot() const { return (*page)[index]; }
  };

  [[nodiscard]] bool empty() const { return first_.empty(); }
  /// The last slot of the first page, which must not be empty.
  [[nodiscard]] const Slot& likely_slot() const { return first_.back(); }

  Place begin() { return {&first_, later_ ? later_->begin() : LaterPages::iterator()}; }
  Place end() {
    Place place = later_ ? page_before(later_->end()) : begin();
    place.index = place.page->size();
    return place;
  }
  /// Before the first slot that is not below the subkey.
  Place find(const bh_value& subkey);

  // Both give the next slot in their direction and move the place over it, or give null.
  const Slot* next(Place& place) {
    if (place.index == place.page->size()) {
      if (!later_ || place.next_page == later_->end()) return nullptr;
      place = page_before(std::next(place.next_page));
    }
    return &(*place.page)[place.index++];
  }
  const Slot* previous(Place& place) {
    if (place.index == 0) {
      if (place.page == &first_) return nullptr;
      place = page_before(std::prev(place.next_page));
      place.index = place.page->size();
    }
    return &(*place.page)[--place.index];
  }

  /// At the place that `find` has given for the subkey. If it throws, it has had no effect.
  void insert(const Place& place, const Slot& slot);
  /// The slot that `find` has found to be equal.
  void erase(const Place& place);

 private:
  Place page_before(LaterPages::iterator next_page) {
    return {next_page == later_->begin() ? &first_ : &std::prev(next_page)->second, next_page};
  }
  Place page_for(const bh_value& subkey);
  void split_and_insert(const Place& place, const Slot& slot);

  Page first_;  ///< empty only if the index is
  std::unique_ptr<LaterPages> later_;
};

}  // namespace bulkhead::engine
