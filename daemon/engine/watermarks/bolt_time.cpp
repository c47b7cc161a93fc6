#include "daemon/engine/watermarks/bolt_time.hpp"

#include <fmt/core.h>

#include "daemon/engine/time/time_slice.hpp"

namespace bulkhead::engine {
namespace {

/// Idleness and the clock change a watermark without any record.
constexpr Duration look_period = std::chrono::milliseconds(50);
/// Timers that are due for longer than this make the spouts wait, as a full queue would.
constexpr Duration longest_firing_beside_input = std::chrono::milliseconds(50);
/// So that a step of the node's clock is noticed.
constexpr std::int64_t longest_sleep_for_timer = 1000;
constexpr std::size_t new_timers_at_end_for_each = 100;

}  // namespace

BoltTime::BoltTime(const Setup& setup, InputGate& gate, HeldTuples& held, StateGuard guard,
                   KeepLate keep_late)
    : TaskTime(setup),
      gate_(gate),
      held_(held),
      guard_(std::move(guard)),
      keep_late_(std::move(keep_late)),
      timers_(setup.states, gate) {}

void BoltTime::start(TimePlan& plan) {
  has_started_ = true;
  const TimePlan::Vertex& vertex = plan.vertex(setup_.task.vertex);
  takes_turns_ = vertex.takes_part() || timers_.has_sets(BH_BY_CLOCK);
  if (!vertex.takes_part()) return;
  const std::string label = setup_.component.label();
  timers_description_ = "the timers that " + label + " is firing";
  last_timers_description_ = "what " + label + " will emit when the topology finishes";
  const bool may_advance =
      vertex.on_output && plan.declaration(*vertex.on_output).rules.advances_when_quiet;
  join(plan,
       {"a tuple that " + label + " holds", [this] { held_at_mark_ = held_.total(); },
        [this] { return !held_.holds_any_of_first(held_at_mark_); }},
       may_advance);
  if (vertex.on_output) setup_.emitter.refuse_rows();
  own_source_ = plan.task(setup_.task).own_source.get();
  if (vertex.on_input) on_input_.emplace(declared(*vertex.on_input));
  std::set<std::uint32_t> slots = vertex.readers();
  if (vertex.has_timed_input) slots.insert(vertex.on_input.value_or(stream_slot));
  for (const std::uint32_t slot : slots)
    inputs_.try_emplace(slot, plan, setup_.task, slot, gate_.senders());
  expire_until(std::min(watermark_, timers_.first_time(BH_BY_EVENT_TIME)));
}

void BoltTime::recovered(std::uint64_t /*checkpoint*/) {
  if (plan_ != nullptr && plan_->vertex(setup_.task.vertex).has_timed_input) return;
  if (!timers_.has_sets(BH_BY_EVENT_TIME) && !setup_.states.expires_by_event_time()) return;
  throw std::runtime_error(setup_.component.label() +
                           " works in event time, and none of its inputs has any; give a component "
                           "before it an eventTime");
}

bool BoltTime::has_results_at_end() const {
  return on_input_ || timers_.count(BH_BY_EVENT_TIME) > 0;
}

bool BoltTime::is_settled() const { return !has_news_ && !firing_since_ && TaskTime::is_settled(); }

void BoltTime::close() {
  if (left_out_ == 0) return;
  setup_.log.write(host::Level::warn,
                   fmt::format("late tuples dropped in this run: {}", left_out_));
}

void BoltTime::receive(std::size_t input, const ControlRecord& record) {
  const auto found = inputs_.find(record.slot);
  if (found == inputs_.end()) return;
  found->second.receive(input, record.watermark);
  has_news_ = true;
}

bool BoltTime::begin_turn(Instant now) {
  if (plan_ != nullptr && (std::exchange(has_news_, false) || now >= next_look_))
    combine_inputs(now);
  return has_due_timers() || (on_input_ && announced_ < watermark_);
}

void BoltTime::combine_inputs(Instant now) {
  next_look_ = now + look_period;
  note_wakes();
  wanted_.clear();
  Watermark outgoing;
  for (auto& [slot, inputs] : inputs_) {
    const Watermark combined = inputs.combine();
    if (slot == stream_slot || (on_input_ && slot == on_input_->slot())) {
      incoming_ = combined;
    } else if (on_output_ && slot == on_output_->slot()) {
      outgoing = on_output_->watermark(inputs.with_own_source(combined, now), now);
    } else {
      wanted_.push_back({slot, inputs.with_own_source(combined, now)});
    }
  }
  if (plan_->vertex(setup_.task.vertex).has_timed_output())
    wanted_.push_back({stream_slot, outgoing});
  watermark_ = std::max(watermark_, incoming_.time);
}

bool BoltTime::has_due_timers() {
  return timers_.first_time(BH_BY_EVENT_TIME) < watermark_ ||
         timers_.first_time(BH_BY_CLOCK) <= static_cast<std::int64_t>(setup_.states.ledger.now);
}

void BoltTime::expire_until(std::int64_t time) {
  std::uint64_t& reached = setup_.states.ledger.event_time;
  reached = std::max<std::int64_t>(reached, time);
}

void BoltTime::fire() {
  const auto wall_time = static_cast<std::int64_t>(setup_.states.ledger.now);
  for (TimeSlice slice(setup_.control.clock()); slice.has_time();) {
    const std::int64_t first = timers_.first_time(BH_BY_EVENT_TIME);
    if (first < watermark_) {
      expire_until(first);
      timers_.fire_first(BH_BY_EVENT_TIME);
    }
    if (timers_.first_time(BH_BY_CLOCK) <= wall_time) {
      timers_.fire_first(BH_BY_CLOCK);
    } else if (first >= watermark_) {
      break;
    }
  }
  if (on_input_ && std::exchange(announced_, watermark_) < watermark_) on_watermark_(watermark_);
}

Watermark BoltTime::passed_on() {
  Watermark result = incoming_;
  const std::int64_t first = timers_.first_time(BH_BY_EVENT_TIME);
  if (first < watermark_) {
    result = {std::min(first, result.time), Watermark::Status::active, &timers_description_};
  } else if (result.status == Watermark::Status::finished && has_results_at_end() &&
             !plan_->vertex(setup_.task.vertex).alignment->overall().is_unbounded) {
    // The other sources will end too, and those results must not be late then.
    result = {watermark_, Watermark::Status::active, &last_timers_description_};
  }
  if (result.time != BH_NO_TIME) result.time -= delay_;
  return result;
}

Instant BoltTime::end_turn(Instant now) {
  Instant next = Instant::max();
  if (plan_ != nullptr) {
    const bool has_timed_input = plan_->vertex(setup_.task.vertex).has_timed_input;
    if (has_timed_input && !on_output_) wanted_.back().watermark = passed_on();
    expire_until(std::min(watermark_, timers_.first_time(BH_BY_EVENT_TIME)));
    next = std::min(send(now), next_look_);
    if (has_timed_input && !on_output_) {
      show(incoming_);
    } else {
      show_outgoing(wanted_);
    }
  }
  if (has_due_timers()) {
    firing_since_ = firing_since_.value_or(now);
    set_behind(now - *firing_since_ >= longest_firing_beside_input);
    return now;
  }
  firing_since_.reset();
  set_behind(false);
  const std::int64_t first = timers_.first_time(BH_BY_CLOCK);
  if (first == BH_END_OF_TIME) return next;
  const std::int64_t wait = first - static_cast<std::int64_t>(setup_.states.ledger.now);
  return std::min(next, now + std::chrono::milliseconds(std::min(wait, longest_sleep_for_timer)));
}

void BoltTime::set_behind(bool is_behind) {
  if (plan_ == nullptr || std::exchange(is_behind_, is_behind) == is_behind) return;
  if (is_behind) {
    ++plan_->tasks_behind;
  } else {
    --plan_->tasks_behind;
  }
}

void BoltTime::finish() {
  if (plan_ != nullptr && plan_->vertex(setup_.task.vertex).has_timed_input)
    watermark_ = BH_END_OF_TIME;
  timers_.limit_new_timers(new_timers_at_end_for_each * (timers_.count(BH_BY_EVENT_TIME) + 1));
  while (timers_.first_time(BH_BY_EVENT_TIME) < watermark_ && !setup_.control.is_halted()) {
    expire_until(timers_.first_time(BH_BY_EVENT_TIME));
    timers_.fire_first(BH_BY_EVENT_TIME);
  }
  if (on_input_) on_watermark_(watermark_);
  if (timers_.refused() > 0) {
    setup_.log.write(
        host::Level::warn,
        fmt::format("the bolt's timers kept setting new timers at the end of input, and the last "
                    "{} do not fire; stop when the watermark is end_of_time",
                    timers_.refused()));
  }
  if (const std::size_t left = timers_.count(BH_BY_CLOCK)) {
    setup_.log.write(
        host::Level::warn,
        fmt::format("processing-time timers that have not fired, since the input has ended: {}",
                    left));
  }
}

Stamp BoltTime::stamp_of_call() const {
  if (gate_.has_input()) return gate_.stamp();
  Stamp stamp = stamp_without_input();
  // A timer's key has its time.
  if (gate_.tuple().time != BH_NO_TIME) stamp.time = gate_.tuple().time;
  return stamp;
}

operators::SortedState& BoltTime::open_sorted_state(const bh_state_spec& spec) {
  operators::SortedState* state = nullptr;
  guard_([&] { state = &setup_.states.open_sorted(spec); });
  return *state;
}

void BoltTime::require_opening(std::string_view what) const {
  if (has_started_) throw std::runtime_error(fmt::format("{} only in prepare", what));
}

operators::TimerSet& BoltTime::open_timers(TimerService::Spec spec) {
  require_opening("timers can be opened");
  operators::TimerSet* timers = nullptr;
  guard_([&] { timers = &timers_.open(std::move(spec)); });
  return *timers;
}

operators::TimerSet& BoltTime::open_timers(std::string_view name, OnTimer on_timer) {
  return open_timers({std::string(name), BH_BY_EVENT_TIME, std::move(on_timer), true});
}

operators::TimerSet& BoltTime::open_plugin_timers(std::string_view name, std::uint32_t clock,
                                                  OnTimer on_timer) {
  return open_timers({std::string(name), clock, std::move(on_timer), false});
}

std::int64_t BoltTime::clock_time() const {
  return static_cast<std::int64_t>(setup_.control.clock().wall_time());
}

const bh_tuple& BoltTime::current_key() {
  gate_.key().view().gather(key_values_);
  key_ = {sizeof(bh_tuple), 0, key_values_.data(), setup_.states.key_shape(), BH_NO_TIME};
  return key_;
}

const bh_stream& BoltTime::input_from(std::string_view component) {
  const bh_stream* found = nullptr;
  for (const bh_stream* stream : gate_.streams()) {
    if (host::view(stream->component) != component) continue;
    if (found != nullptr && found != stream)
      throw std::runtime_error(fmt::format("it takes more than one stream from \"{}\"", component));
    found = stream;
  }
  if (found != nullptr) return *found;
  throw std::runtime_error(fmt::format("it takes no stream from \"{}\"", component));
}

void BoltTime::declare_input_time(std::int64_t lag, std::int64_t idle, OnWatermark on_watermark) {
  require_opening("the time of the input can be declared");
  if (lag < 0 || lag >= BH_TIME_LIMIT || idle < 0)
    throw std::runtime_error("the lag and the time until a source is idle cannot be negative");
  // The engine's own durations are in nanoseconds.
  constexpr std::chrono::milliseconds longest_idle = std::chrono::years(100);
  input_rules_ = {.lag = std::chrono::milliseconds(lag),
                  .idle = std::min(std::chrono::milliseconds(idle), longest_idle)};
  on_watermark_ = std::move(on_watermark);
}

void BoltTime::report_input_time(std::int64_t time) {
  if (!on_input_) throw std::runtime_error("the time of the input has not been declared");
  reported_time_ = checked_time(time);
  on_input_->report(gate_.stamp().source, time);
}

void BoltTime::report_late(bool is_passed_on) {
  setup_.metrics.open(BH_COUNTER, "late").value += 1;
  if (is_passed_on) return;
  const Stamp input = gate_.stamp();
  const std::string times = fmt::format("its time is {} and the watermark is {}",
                                        format_event_time(on_input_ ? reported_time_ : input.time),
                                        format_event_time(watermark_));
  if (keep_late_("it is late, since " + times)) return;
  ++left_out_;
  setup_.log.write_throttled(
      host::Level::warn,
      fmt::format("a tuple{} is late and is dropped, since {}; raise the lag, or give a bolt the "
                  "stream \"late\"",
                  input.source != nullptr ? " from " + input.source->description : "", times));
}

}  // namespace bulkhead::engine
