// Sets, deletes and fires the timers of one bolt task.
#pragma once

#include <deque>

#include "daemon/engine/state/state_store.hpp"
#include "daemon/engine/transport/input_gate.hpp"

namespace bulkhead::engine {

/// It is for the task's thread. A `clock` is BH_BY_EVENT_TIME or BH_BY_CLOCK.
class TimerService {
 public:
  TimerService(StateStore& states, InputGate& gate) : states_(states), gate_(gate) {}

  struct Spec {
    std::string name;
    std::uint32_t clock;
    operators::Services::OnTimer on_timer;
    bool is_operators;  ///< so its timers are known to come to an end
  };

  operators::TimerSet& open(Spec spec);
  [[nodiscard]] bool has_sets(std::uint32_t clock) const;
  [[nodiscard]] std::size_t count(std::uint32_t clock) const;
  /// BH_END_OF_TIME if there is no timer.
  std::int64_t first_time(std::uint32_t clock);
  /// There must be a timer.
  void fire_first(std::uint32_t clock);

  /// At the end of input a timer that sets itself again would fire for ever. From now on only so
  /// many more can be set, and the rest are counted.
  void limit_new_timers(std::size_t most) { still_allowed_ = most; }
  [[nodiscard]] std::size_t refused() const { return refused_; }

 private:
  class Set final : public operators::TimerSet {
   public:
    Set(TimerService& owner, Spec given);

    void set(std::int64_t time, std::int64_t tag) override;
    void cancel(std::int64_t time, std::int64_t tag) override { table.cancel(time, tag); }

    TimerService& service;
    Spec spec;
    TimerTable& table;
    std::size_t announced = 0;  ///< how many of the first timers have had their state prefetched
  };

  /// Null if that clock has no set.
  Set* earliest(std::uint32_t clock);

  StateStore& states_;
  InputGate& gate_;
  std::deque<Set> sets_;
  std::vector<std::size_t> key_positions_;
  std::optional<std::size_t> still_allowed_;
  std::size_t refused_ = 0;
};

}  // namespace bulkhead::engine
