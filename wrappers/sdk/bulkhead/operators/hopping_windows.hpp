// Tumbling and hopping windows. A tuple is added to one pane, which is the longest span that no
// window's start or end cuts through. A window's result merges its panes.
//
// Where a window has many panes, merging them all at each slide would cost length / slide. So the
// partial results are kept, as in a queue made of two stacks. At some window's end, the split, each
// of its panes gets the merge of itself and all panes up to the split. The windows that follow are
// one such suffix, merged with one running total of the panes since the split. When a window starts
// past the split, its end becomes the next one. That makes three merges for each pane, however long
// the window is. A key whose tuples lie within a few panes keeps no partial results.
#pragma once

#include <array>
#include <bulkhead/operators/window_operator.hpp>
#include <numeric>

namespace bulkhead::operators {

class HoppingWindows final : public WindowOperator {
 public:
  HoppingWindows(Services& services, const bh_window_spec& spec)
      : WindowOperator(services, spec,
                       "windows of " + std::to_string(spec.length) + " ms every " +
                           std::to_string(spec.slide) + " ms"),
        pane_length_(std::gcd(spec.length, spec.slide)) {
    if (spec.length > most_slides_without_partials * spec.slide)
      partials_ = &services.open_own_state("windows:partials", type_);
  }

  bool add(const bh_tuple& input) override {
    const std::int64_t time = time_of(input);
    const std::int64_t watermark = services_.watermark();
    const bool is_behind = time < watermark;
    if (is_behind && last_end(time) + spec_.allowed_lateness <= watermark) return false;

    const bh_value pane = integer_value(round_down(time, pane_length_));
    const bh_value* before = accumulators_.get(pane);
    accumulators_.set(pane, added(before, input));
    if (before == nullptr) {
      const std::int64_t first_open_end = first_end(std::max(time, watermark));
      if (first_open_end <= last_end(time)) timers_.set(first_open_end - 1, fire_tag);
      if (spec_.allowed_lateness > 0)
        timers_.set(last_end(time) + spec_.allowed_lateness - 1, purge_tag);
    }
    if (is_behind) update_closed_windows(time, watermark);
    return true;
  }

 private:
  static constexpr std::int64_t most_slides_without_partials = 4;

  /// What `partials_` has under the null subkey, which comes before those of the suffixes.
  struct Cursor {
    std::int64_t split;
    std::int64_t covered;           ///< the end of the last window
    std::optional<bh_value> total;  ///< of the panes from `split` to `covered`
  };

  static std::int64_t round_down(std::int64_t time, std::int64_t step) {
    const std::int64_t rest = time % step;
    return time - (rest < 0 ? rest + step : rest);
  }

  // The ends of the first and the last window that hold that time. Windows start at multiples of
  // the slide.
  [[nodiscard]] std::int64_t first_end(std::int64_t time) const {
    return round_down(time - spec_.length, spec_.slide) + spec_.slide + spec_.length;
  }
  [[nodiscard]] std::int64_t last_end(std::int64_t time) const {
    return round_down(time, spec_.slide) + spec_.length;
  }

  static std::optional<SortedState::Entry> first_in(SortedState& state, std::int64_t from,
                                                    std::int64_t end) {
    const bh_value subkey = integer_value(from);
    const auto entry = state.seek(&subkey, BH_AT_OR_AFTER);
    return entry && entry->subkey.as.integer < end ? entry : std::nullopt;
  }

  static void erase_before(SortedState& state, std::int64_t end) {
    while (const auto entry = first_in(state, INT64_MIN, end)) state.erase(entry->subkey);
  }

  void update_closed_windows(std::int64_t time, std::int64_t watermark) {
    if (partials_ != nullptr) partials_->erase({});
    const std::int64_t first = first_end(std::max(time, watermark - spec_.allowed_lateness));
    for (std::int64_t end = first; end <= std::min(watermark, last_end(time)); end += spec_.slide) {
      if (const auto result = merge_panes({}, end - spec_.length, end))
        emit(end - spec_.length, end, *result);
    }
  }

  /// Merges the panes of that span onto `total`.
  std::optional<bh_value> merge_panes(std::optional<bh_value> total, std::int64_t start,
                                      std::int64_t end) {
    while (start < end) {
      const auto pane = first_in(accumulators_, start, end);
      if (!pane) break;
      start = pane->subkey.as.integer + pane_length_;
      total = total ? merged(*total, pane->value) : first_pane_.assign(pane->value);
    }
    return total;
  }

  bool has_many_panes(std::int64_t start, std::int64_t end) {
    const auto first = first_in(accumulators_, start, end);
    const std::int64_t few = most_slides_without_partials * pane_length_;
    return first && first_in(accumulators_, first->subkey.as.integer + few, end);
  }

  void fire(std::int64_t time) override {
    const std::int64_t end = time + 1;
    const std::int64_t start = end - spec_.length;
    const bool uses_partials =
        partials_ != nullptr && (partials_->seek(nullptr, BH_AFTER) || has_many_panes(start, end));
    const auto result = uses_partials ? merge_partials(start, end) : merge_panes({}, start, end);
    if (result) emit(start, end, *result);

    const std::int64_t next_start = start + spec_.slide;
    if (spec_.allowed_lateness == 0) erase_before(accumulators_, next_start);
    // The first pane of a window sets its timer, so only windows that share panes need a chain.
    const auto shared =
        spec_.slide < spec_.length ? first_in(accumulators_, next_start, end) : std::nullopt;
    if (shared) timers_.set(time + spec_.slide, fire_tag);
    if (!uses_partials) return;
    erase_before(*partials_, next_start);
    if (!shared) partials_->erase({});
  }

  void purge(std::int64_t time) override {
    const std::int64_t end = time + 1 - spec_.allowed_lateness;
    erase_before(accumulators_, end - spec_.length + spec_.slide);
  }

  std::optional<bh_value> merge_partials(std::int64_t start, std::int64_t end) {
    std::optional<Cursor> cursor = read_cursor();
    if (cursor && start < cursor->split) {
      cursor->total = merge_panes(cursor->total, cursor->covered, end);
      cursor->covered = end;
    } else {
      store_suffixes(start, end);
      cursor = {end, end, {}};
    }
    write_cursor(*cursor);
    const auto suffix = first_in(*partials_, start, cursor->split);
    if (!suffix) return cursor->total;
    return cursor->total ? merged(suffix->value, *cursor->total)
                         : first_pane_.assign(suffix->value);
  }

  void store_suffixes(std::int64_t start, std::int64_t end) {
    std::optional<bh_value> suffix;
    for (bh_value place = integer_value(end);;) {
      const auto pane = accumulators_.seek(&place, BH_BEFORE);
      if (!pane || pane->subkey.as.integer < start) return;
      place = pane->subkey;
      suffix = suffix ? merged(pane->value, *suffix) : first_pane_.assign(pane->value);
      partials_->set(place, *suffix);
    }
  }

  std::optional<Cursor> read_cursor() {
    const bh_value* stored = partials_->get({});
    if (stored == nullptr) return std::nullopt;
    const bh_value* items = cursor_copy_.assign(*stored).as.items;
    return Cursor{items[0].as.integer, items[1].as.integer,
                  stored->count > 2 ? std::optional(items[2]) : std::nullopt};
  }

  void write_cursor(const Cursor& cursor) {
    const std::array items{integer_value(cursor.split), integer_value(cursor.covered),
                           cursor.total.value_or(bh_value{})};
    partials_->set({}, list_value(items.data(), cursor.total ? 3 : 2));
  }

  std::int64_t pane_length_;
  SortedState* partials_ = nullptr;
  ValueBuffer first_pane_;
  ValueBuffer cursor_copy_;
};

}  // namespace bulkhead::operators
