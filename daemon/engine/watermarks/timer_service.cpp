#include "daemon/engine/watermarks/timer_service.hpp"

#include <fmt/core.h>

namespace bulkhead::engine {

constexpr std::size_t timers_announced_together = 32;

TimerService::Set::Set(TimerService& owner, Spec given)
    : service(owner),
      spec(std::move(given)),
      table(owner.states_.open_timers(spec.name,
                                      spec.clock == BH_BY_CLOCK ? "clock" : "event time")) {}

void TimerService::Set::set(std::int64_t time, std::int64_t tag) {
  // A window's timer lies a length and a lateness past a time.
  if (time <= -4 * BH_TIME_LIMIT || time >= 4 * BH_TIME_LIMIT)
    throw std::runtime_error(fmt::format("a timer cannot be set at the time {}", time));
  if (service.still_allowed_ && !spec.is_operators) {
    if (*service.still_allowed_ == 0) {
      ++service.refused_;
      return;
    }
    --*service.still_allowed_;
  }
  table.set(time, tag);
}

operators::TimerSet& TimerService::open(Spec spec) {
  if (spec.clock > BH_BY_CLOCK)
    throw std::runtime_error(fmt::format("there is no clock {}", spec.clock));
  for (Set& known : sets_) {
    if (known.spec.name == spec.name && known.spec.clock == spec.clock) return known;
  }
  Set& added = sets_.emplace_back(*this, std::move(spec));
  key_positions_ = first_positions(states_.key_shape()->field_count);
  return added;
}

bool TimerService::has_sets(std::uint32_t clock) const {
  return std::ranges::any_of(sets_, [clock](const Set& set) { return set.spec.clock == clock; });
}

std::size_t TimerService::count(std::uint32_t clock) const {
  std::size_t total = 0;
  for (const Set& set : sets_) total += set.spec.clock == clock ? set.table.size() : 0;
  return total;
}

TimerService::Set* TimerService::earliest(std::uint32_t clock) {
  Set* found = nullptr;
  for (Set& set : sets_) {
    if (set.spec.clock != clock) continue;
    if (found == nullptr || set.table.first_time() < found->table.first_time()) found = &set;
  }
  return found;
}

std::int64_t TimerService::first_time(std::uint32_t clock) {
  const Set* set = earliest(clock);
  return set != nullptr ? set->table.first_time() : BH_END_OF_TIME;
}

void TimerService::fire_first(std::uint32_t clock) {
  Set& set = *earliest(clock);
  if (set.announced == 0) {
    set.announced = timers_announced_together;
    if (states_.wants_prefetch()) states_.prefetch(set.table.announce_first(set.announced));
  }
  --set.announced;
  const TimerTable::Timer first = set.table.take_first();
  const std::int64_t event_time = clock == BH_BY_EVENT_TIME ? first.time : BH_NO_TIME;
  InputTuple key{{sizeof(bh_tuple), 0, first.key.data(), states_.key_shape(), event_time},
                 key_positions_};
  const InputGate::KeyScope scope(gate_, key);
  set.spec.on_timer(
      {sizeof(bh_timer), clock, &key.tuple, first.time, first.tag, host::text(set.spec.name)});
}

}  // namespace bulkhead::engine
