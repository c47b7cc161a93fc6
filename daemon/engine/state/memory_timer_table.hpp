#pragma once

#include <set>

#include "daemon/engine/state/indexed_table.hpp"

namespace bulkhead::engine {

class MemoryTimerTable final : public IndexedTable<TimerTable> {
 public:
  using IndexedTable::IndexedTable;

  void set(std::int64_t time, std::int64_t tag) override;
  void cancel(std::int64_t time, std::int64_t tag) override;
  std::int64_t first_time() override {
    return queue_.empty() ? BH_END_OF_TIME : queue_.begin()->time;
  }
  Timer take_first() override;

 private:
  struct Queued {
    std::int64_t time;
    std::int64_t tag;
    std::uint64_t hash;  ///< it orders equal timers the same in every run, with no look at the key
    const bh_value* whole_key;

    auto operator<=>(const Queued&) const = default;
  };

  [[nodiscard]] Queued queued(Values key) const;
  void add(Values key) override { queue_.insert(queue_.end(), queued(key)); }
  void remove(Values key) override { queue_.erase(queued(key)); }

  std::set<Queued> queue_;
  operators::ValueBuffer taken_key_;
};

}  // namespace bulkhead::engine
