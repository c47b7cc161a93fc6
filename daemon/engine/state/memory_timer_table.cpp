#include "daemon/engine/state/memory_timer_table.hpp"

namespace bulkhead::engine {

using operators::integer_value;
using operators::list_value;

MemoryTimerTable::Queued MemoryTimerTable::queued(Values key) const {
  const Values time_and_tag = items_of(key.back());
  if (time_and_tag.size() != 2) throw std::runtime_error("a saved timer has no time and tag");
  return {time_and_tag[0].as.integer, time_and_tag[1].as.integer, group_hash(key), key.data()};
}

void MemoryTimerTable::set(std::int64_t time, std::int64_t tag) {
  const std::array subkey{integer_value(time), integer_value(tag)};
  at(with_current_key(list_value(subkey.data(), subkey.size()))).set({});
}

void MemoryTimerTable::cancel(std::int64_t time, std::int64_t tag) {
  const std::array subkey{integer_value(time), integer_value(tag)};
  at(with_current_key(list_value(subkey.data(), subkey.size()))).erase();
}

TimerTable::Timer MemoryTimerTable::take_first() {
  const Queued first = *queue_.begin();
  const Values key = items_of(taken_key_.assign(list_value(first.whole_key, key_size())));
  at({first.whole_key, key_size() + 1}).erase();
  return {key, first.time, first.tag};
}

}  // namespace bulkhead::engine
