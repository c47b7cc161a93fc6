#include "daemon/engine/watermarks/spout_time.hpp"

namespace bulkhead::engine {
namespace {

constexpr Duration shortest_update_period = std::chrono::microseconds(500);
/// So that looking at very many sources takes a small share of the time.
constexpr Duration update_period_per_source = std::chrono::microseconds(1);
/// Sources often wake together, and other tasks notice theirs a little later.
constexpr Duration hold_after_waking = std::chrono::milliseconds(250);
constexpr Duration shortest_shown_alignment = std::chrono::seconds(3);

}  // namespace

SpoutTime::SpoutTime(const Setup& setup, Acker& acker)
    : TaskTime(setup), acker_(acker), trouble_(setup.log, "the spout has resumed reading") {}

void SpoutTime::start(TimePlan& plan) {
  const std::vector<const bh_source*> named(named_.begin(), named_.end());
  named_.clear();
  has_started_ = true;
  if (!plan.vertex(setup_.task.vertex).takes_part()) return;
  if (relayed_ && !plan.vertex(setup_.task.vertex).ahead.empty()) {
    setup_.control.fail(
        "with a changelog, a WindowedBolt cannot read event time from its input behind the FIELDS "
        "or GLOBAL grouping from \"" +
            setup_.component.stands_for +
            "\", where the records of all partitions are mixed; use a KeyedWindowBolt, and put "
            "eventTime on a component before that grouping",
        Outcome::End::refused);
  }
  const std::string label = setup_.component.label();
  join(plan,
       {"records of " + label + " that are not acked yet", [this] { acker_.mark().set(); },
        [this] { return acker_.mark().is_passed(setup_.control.clock().now()); }},
       true);
  sources_.emplace(plan, setup_.task, label, named);
}

void SpoutTime::add(const bh_source& source) {
  if (sources_) sources_->add(&source);
  if (!has_started_) named_.insert(&source);
}

SpoutTime::StampedRows SpoutTime::stamp_rows(std::span<bh_row> rows, const bh_source* source) {
  SourceTimes* times = sources_ ? &sources_->times_of(source) : nullptr;
  const std::size_t count = on_output_ ? on_output_->read_rows(rows, times) : rows.size();
  if (sources_ && count > 0) sources_->read_from(source, count);
  return {count, times};
}

void SpoutTime::set_source_status(const bh_source* source, std::uint32_t status) {
  if (sources_) sources_->set_status(source, status);
}

bool SpoutTime::is_source_ahead(const bh_source* source) {
  const auto wall_time = static_cast<std::int64_t>(setup_.states.ledger.now);
  const std::string* laggard = sources_ ? sources_->laggard_for(source, wall_time) : nullptr;
  if (laggard != nullptr) laggard_ = laggard;
  return laggard != nullptr;
}

void SpoutTime::note_poll(Instant now, bool is_idle, bool has_emitted) {
  if (!sources_) return;
  sources_->note_poll(now, is_idle || !has_emitted);
  const std::string* laggard = std::exchange(laggard_, nullptr);
  if (laggard == nullptr || has_emitted) {
    if (std::exchange(waiting_since_, std::nullopt)) trouble_.set({}, now);
  } else if (!waiting_since_) {
    waiting_since_ = now;
  } else if (now - *waiting_since_ >= shortest_shown_alignment) {
    trouble_.set("watermark alignment: the spout is ahead in event time, and waits until " +
                     *laggard + " has caught up or is idle",
                 now);
  }
}

Instant SpoutTime::take_turn(Instant now, bool is_done) {
  if (!sources_) return Instant::max();
  if (now >= next_update_ || is_done != was_done_) update(*sources_, now, is_done);
  Instant next = send(now);
  if (output_) show_outgoing(output_->sent());
  // Polls bring further turns, and so do the acks that a spout which is done waits for.
  if (is_done && is_stale()) next = std::min(next, next_update_);
  if (is_throttled()) next = std::min(next, now + shortest_update_period);
  return next;
}

void SpoutTime::hold_if_waking(std::size_t reader, Watermark& watermark, Instant now) {
  last_idleness_.resize(of_sources_.size());
  Idleness& last = last_idleness_[reader];
  if (!watermark.counts() && now >= last.held_until) {
    last = {.time = watermark.time, .lasts = true};
    return;
  }
  if (std::exchange(last.lasts, false)) last.held_until = now + hold_after_waking;
  if (now >= last.held_until || was_done_) return;
  watermark.time = last.time;
  watermark.status = watermark.counts() ? watermark.status : Watermark::Status::active;
  watermark.has_backlog = true;
}

void SpoutTime::update(SourceWatermarks& sources, Instant now, bool is_done) {
  using enum Watermark::Status;
  was_done_ = is_done;
  closed_at_update_ = acker_.closed_roots();
  next_update_ =
      now + std::max<Duration>(shortest_update_period, sources.size() * update_period_per_source);
  note_wakes();
  sources.update(of_sources_, is_done);
  wanted_.clear();
  Watermark own;
  for (std::size_t i = 0; i < of_sources_.size(); ++i) {
    Watermark watermark = of_sources_[i];
    if (watermark.status == finished && !is_done) watermark.status = idle;
    hold_if_waking(i, watermark, now);
    if (on_output_ && on_output_->slot() == sources.readers()[i]) {
      own = on_output_->watermark(watermark, now);
    } else {
      wanted_.push_back({sources.readers()[i], watermark});
    }
  }
  if (on_output_) wanted_.push_back({stream_slot, relayed_.value_or(own)});
}

}  // namespace bulkhead::engine
