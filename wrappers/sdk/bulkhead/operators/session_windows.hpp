// Session windows. A session is stored under its start, as a list of its end and its accumulator.
//
// Most tuples extend a session, and moving its timer each time would be most of their cost. So the
// timer stays, and when it fires inside a session that has grown, it is set again at the new end.
#pragma once

#include <array>
#include <bulkhead/operators/window_operator.hpp>

namespace bulkhead::operators {

class SessionWindows final : public WindowOperator {
 public:
  SessionWindows(Services& services, const bh_window_spec& spec)
      : WindowOperator(services, spec,
                       "sessions with a gap of " + std::to_string(spec.length) + " ms") {
    // A session stays open while the watermark is at its end, which is past its result's time.
    services.delay_watermark(1);
  }

  bool add(const bh_tuple& input) override {
    const std::int64_t time = time_of(input);
    const std::int64_t watermark = services_.watermark();
    std::int64_t start = time;
    std::int64_t end = time + spec_.length;
    bool has_timer = false;
    std::optional<bh_value> total;
    // A session is no shorter than the gap, so a tuple touches at most two.
    std::optional<std::int64_t> absorbed;
    for (auto other = last_from(end); other && other->end >= time;) {
      if (total) absorbed = start;
      has_timer = has_timer || other->end >= watermark;
      start = other->start;
      end = std::max(end, other->end);
      const bool may_touch_another = start > time;
      if (total) {
        total = merged(other->accumulator, *total);
      } else {
        total = may_touch_another ? later_.assign(other->accumulator) : other->accumulator;
      }
      other = may_touch_another ? last_from(start - 1) : std::nullopt;
    }
    if (end + spec_.allowed_lateness < watermark) return false;

    const std::array stored{integer_value(end), added(total ? &*total : nullptr, input)};
    if (absorbed) accumulators_.erase(integer_value(*absorbed));
    if (start > time) accumulators_.erase(integer_value(start));
    start = std::min(start, time);
    accumulators_.set(integer_value(start), list_value(stored.data(), stored.size()));
    if (end < watermark) {
      timers_.set(end + spec_.allowed_lateness, purge_tag);
      emit(start, end, stored[1]);
    } else if (!has_timer) {
      timers_.set(end, fire_tag);
    }
    return true;
  }

 private:
  struct Session {
    std::int64_t start;
    std::int64_t end;
    bh_value accumulator;
  };

  /// The last session that starts at or before that time.
  std::optional<Session> last_from(std::int64_t time) {
    const bh_value subkey = integer_value(time);
    const auto entry = accumulators_.seek(&subkey, BH_AT_OR_BEFORE);
    if (!entry) return std::nullopt;
    const bh_value* items = entry->value.as.items;
    return Session{entry->subkey.as.integer, items[0].as.integer, items[1]};
  }

  void fire(std::int64_t time) override {
    const auto session = last_from(time);
    if (!session || session->end < time) return;
    if (session->end > time) {
      timers_.set(session->end, fire_tag);
      return;
    }
    emit(session->start, session->end, session->accumulator);
    if (spec_.allowed_lateness > 0) {
      timers_.set(time + spec_.allowed_lateness, purge_tag);
    } else {
      accumulators_.erase(integer_value(session->start));
    }
  }

  void purge(std::int64_t time) override {
    const std::int64_t end = time - spec_.allowed_lateness;
    const auto session = last_from(end);
    if (session && session->end <= end) accumulators_.erase(integer_value(session->start));
  }

  ValueBuffer later_;
};

}  // namespace bulkhead::operators
