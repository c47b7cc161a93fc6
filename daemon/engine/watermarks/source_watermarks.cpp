#include "daemon/engine/watermarks/source_watermarks.hpp"

#include <fmt/core.h>

namespace bulkhead::engine {
namespace {

/// A longer gap between two polls means that the spout was held up.
constexpr Duration longest_poll_gap = std::chrono::milliseconds(100);
/// The times of a finished source's last records may still be on their way for this long.
constexpr Duration finished_source_kept_for = std::chrono::seconds(10);
/// How many records the sources of one task may read ahead: together, and each at least.
constexpr std::uint64_t shared_allowance = 32'768;
constexpr std::uint64_t least_allowance = 1024;

}  // namespace

SourceWatermarks::SourceWatermarks(TimePlan& plan, TaskId task, std::string label,
                                   std::span<const bh_source* const> opened)
    : plan_(plan),
      task_(task),
      label_(std::move(label)),
      alignment_(*plan.vertex(task.vertex).alignment),
      task_itself_(sources_.try_emplace(nullptr, label_, plan.declaration_count()).first->second) {
  std::ranges::copy(plan.vertex(task.vertex).readers(), std::back_inserter(readers_));
  reached_.assign(readers_.size(), BH_NO_TIME);
  count(task_itself_);
  for (const bh_source* source : opened) add(source);
  publish_progress();
}

SourceWatermarks::Source& SourceWatermarks::find(const bh_source* source) {
  if (source == last_used_) return *last_found_;
  auto found = sources_.find(source);
  if (found == sources_.end()) {
    found = sources_
                .try_emplace(source, fmt::format("{} of {}", source->name, label_),
                             plan_.declaration_count())
                .first;
  }
  last_used_ = source;
  last_found_ = &found->second;
  return found->second;
}

void SourceWatermarks::count(Source& source) {
  if (std::exchange(source.is_counted, true)) return;
  source.watermarks.assign(readers_.size(), {});
  source.quiet_since = polled_;
  source.risen_at = polled_;
  counted_.push_back(&source);
}

void SourceWatermarks::drop_if_unused(Source& source) {
  if (!source.is_counted || source.has_own_status || source.records > 0) return;
  source.is_counted = false;
  std::erase(counted_, &source);
}

void SourceWatermarks::add(const bh_source* source) {
  if (sets_statuses_) return;
  count(find(source));
  drop_if_unused(task_itself_);
}

void SourceWatermarks::set_status(const bh_source* source, std::uint32_t status) {
  if (!std::exchange(sets_statuses_, true)) {
    for (auto& [name, other] : sources_) drop_if_unused(other);
  }
  Source& known = find(source);
  known.has_own_status = true;
  const std::uint32_t before = std::exchange(known.status, status);
  if (status != before) known.quiet_since = polled_;
  if (status == BH_SOURCE_FINISHED) return;
  if (before == BH_SOURCE_FINISHED) {
    // It may now be read from an earlier place.
    known.times.clear();
    known.watermarks.assign(readers_.size(), {});
    known.time_at_mark = BH_NO_TIME;
  }
  count(known);
}

SourceTimes& SourceWatermarks::read_from(const bh_source* source, std::size_t records) {
  Source& known = find(source);
  known.records += records;
  had_record_at_ = polled_;
  known.quiet_since = polled_;
  if (!known.has_own_status) {
    known.status = BH_SOURCE_READING;
    count(known);
  }
  return known.times;
}

void SourceWatermarks::note_poll(Instant now, bool had_nothing) {
  polled_ += std::min<Duration>(now - last_poll_.value_or(now), longest_poll_gap);
  last_poll_ = now;
  has_had_nothing_ = had_nothing;
  if (had_nothing) had_nothing_at_ = polled_;
}

bool SourceWatermarks::is_idle(const Source& source, Duration idle) const {
  // A device with a wrong clock may go on writing for ever, and gives its source no time.
  if (source.times.too_far_ahead != source.too_far_ahead && polled_ - source.risen_at >= idle)
    return true;
  return source.status == BH_SOURCE_CAUGHT_UP && had_nothing_at_ - source.quiet_since >= idle;
}

void SourceWatermarks::note_changes(Source& source) {
  if (has_had_nothing_ && !source.has_own_status) source.status = BH_SOURCE_CAUGHT_UP;
  is_unbounded_ = is_unbounded_ || source.status == BH_SOURCE_CAUGHT_UP;
  if (const std::int64_t time = time_of(source); std::exchange(source.risen_to, time) != time) {
    source.risen_at = polled_;
    source.too_far_ahead = source.times.too_far_ahead;
  }
}

Watermark SourceWatermarks::watermark_of(const Source& source, std::size_t reader) const {
  using enum Watermark::Status;
  const config::EventTime& rules = plan_.declaration(readers_[reader]).rules;
  const std::int64_t greatest = source.times.greatest[readers_[reader]];
  const std::int64_t time = greatest == BH_NO_TIME ? greatest : greatest - rules.lag.count();
  if (is_done_ || source.status == BH_SOURCE_FINISHED) return {time, finished};
  if (is_idle(source, rules.idle)) return {time, idle};
  const WatermarkInput& before = source.watermarks[reader];
  const bool is_waking = before.has_woken || before.last.status == idle;
  return {.time = time,
          .status = time != BH_NO_TIME || is_waking ? active : waiting,
          .holder = &source.times.description,
          .has_backlog = source.has_own_status && source.status == BH_SOURCE_READING};
}

void SourceWatermarks::update(std::vector<Watermark>& watermarks, bool is_done) {
  is_done_ = is_done;
  for (Source* source : counted_) note_changes(*source);
  watermarks.clear();
  for (std::size_t reader = 0; reader < readers_.size(); ++reader) {
    CombinedWatermark combined(reached_[reader]);
    for (Source* source : counted_) {
      source->watermarks[reader].update(watermark_of(*source, reader));
      combined.add(source->watermarks[reader]);
    }
    watermarks.push_back(combined.result());
    reached_[reader] = std::max(reached_[reader], watermarks.back().time);
  }
  std::erase_if(counted_, [this](Source* source) {
    source->is_counted = source->status != BH_SOURCE_FINISHED ||
                         polled_ - source->quiet_since < finished_source_kept_for;
    return !source->is_counted;
  });
  publish_progress();
}

/// A source is aligned by the first declaration that has read a time from it.
std::int64_t SourceWatermarks::time_of(const Source& source) const {
  for (const std::uint32_t reader : readers_) {
    if (const std::int64_t time = source.times.greatest[reader]; time != BH_NO_TIME) return time;
  }
  return BH_NO_TIME;
}

void SourceWatermarks::publish_progress() {
  SourceAlignment::Progress own;
  if (!is_done_) {
    own.polled_at = last_poll_.value_or(Instant{});
    own.quiet_for = had_nothing_at_ - had_record_at_;
    own.is_unbounded = is_unbounded_;
  }
  for (const Source* source : counted_) {
    const auto counts = [](const WatermarkInput& input) { return input.last.counts(); };
    if (std::ranges::none_of(source->watermarks, counts)) continue;
    // The sources that a task does not know yet have no backlog to wait for.
    const bool is_unknown = source == &task_itself_ && source->has_own_status;
    const bool is_reading = source->status == BH_SOURCE_READING && !is_unknown;
    (is_reading ? own.reading : own.caught_up).add({time_of(*source), &source->times.description});
  }
  alignment_.publish(task_, own);
  others_ = alignment_.overall();
}

const std::string* SourceWatermarks::laggard_for(const bh_source* source, std::int64_t wall_time) {
  Source& known = find(source);
  const std::uint64_t allowance =
      std::max(least_allowance, shared_allowance / std::max<std::size_t>(counted_.size(), 1));
  if (known.records - known.records_at_mark < allowance) return nullptr;
  const std::int64_t time = time_of(known);
  SourceAlignment::Slowest slowest = others_.reading;
  // Waiting for a quiet source would delay live records, which add to the state only slowly.
  const bool is_live = time >= wall_time - plan_.declaration(readers_[0]).rules.idle.count();
  if (!is_live) slowest.add(others_.caught_up);
  if (slowest.time < known.time_at_mark && slowest.source != &known.times.description)
    return slowest.source;
  known.records_at_mark = known.records;
  known.time_at_mark = time;
  return nullptr;
}

}  // namespace bulkhead::engine
