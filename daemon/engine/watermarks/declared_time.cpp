#include "daemon/engine/watermarks/declared_time.hpp"

#include <fmt/core.h>

#include <cmath>

#include "config/cron.hpp"

namespace bulkhead::engine {
namespace {

/// Time that goes on with the clock does so in steps, so that a quiet topology stays quiet.
constexpr std::int64_t quiet_step = 50;

std::int64_t time_in(const bh_value& value, std::string_view field) {
  if (value.type == BH_INTEGER) return checked_time(value.as.integer);
  if (value.type == BH_DOUBLE && std::abs(value.as.real) < static_cast<double>(BH_TIME_LIMIT))
    return static_cast<std::int64_t>(std::floor(value.as.real));
  constexpr std::array kinds{"null",     "a bool", "",       "out of range",
                             "a string", "bytes",  "a list", "a map"};
  throw std::runtime_error(
      fmt::format("the eventTime field \"{}\" is {}, and must be milliseconds since 1970", field,
                  kinds.at(value.type)));
}

}  // namespace

std::int64_t checked_time(std::int64_t time) {
  if (time > -BH_TIME_LIMIT && time < BH_TIME_LIMIT) return time;
  throw std::runtime_error(
      fmt::format("the time {} is out of range; a time is in milliseconds since 1970", time));
}

std::string format_event_time(std::int64_t time) {
  return config::format_time(config::WallTime(std::chrono::milliseconds(time)));
}

DeclaredTime::DeclaredTime(const Setup& setup)
    : setup_(setup), declaration_(setup.plan.declaration(setup.declaration)) {
  for (const Output& output : setup.outputs) {
    const std::span fields(output.stream->fields, output.stream->field_count);
    const auto found = std::ranges::find(fields, declaration_.rules.field.text, host::view);
    positions_.emplace_back();
    if (found != fields.end()) positions_.back() = found - fields.begin();
  }
}

void DeclaredTime::read(const OutputTuple& tuple, Stamp& stamp) {
  const std::optional<std::size_t>& position = positions_[tuple.stream];
  if (!position) return;
  stamp.time = time_in(tuple.values[*position], declaration_.rules.field.text);
  report(stamp.source, stamp.time);
}

std::size_t DeclaredTime::read_rows(std::span<bh_row> rows, SourceTimes* source) {
  const std::optional<std::size_t> position = positions_[rows.front().stream];
  if (!position) return rows.size();
  const std::int64_t latest =
      static_cast<std::int64_t>(setup_.wall_time) + declaration_.rules.max_ahead.count();
  const std::int64_t limit = std::min<std::int64_t>(latest + 1, BH_TIME_LIMIT);
  std::int64_t greatest = BH_NO_TIME;
  std::size_t count = 0;
  for (bh_row& row : rows) {
    const bh_value value = row.values[*position];
    if (value.type != BH_INTEGER || value.as.integer <= -BH_TIME_LIMIT || value.as.integer >= limit)
      break;
    row.time = value.as.integer;
    greatest = std::max(greatest, row.time);
    ++count;
  }
  if (source != nullptr) source->report(setup_.declaration, greatest);
  return count;
}

void DeclaredTime::report(SourceTimes* source, std::int64_t time) {
  if (time - static_cast<std::int64_t>(setup_.wall_time) > declaration_.rules.max_ahead.count()) {
    report_wrong_clock(source, time);
  } else if (source != nullptr) {
    source->report(setup_.declaration, time);
  }
}

void DeclaredTime::report_wrong_clock(SourceTimes* source, std::int64_t time) {
  if (source != nullptr) ++source->too_far_ahead;
  setup_.metrics.open(BH_COUNTER, "too_far_ahead").value += 1;
  setup_.log.write_throttled(
      host::Level::warn,
      fmt::format("a record{} has the time {}, which is more than maxAhead past this node's clock, "
                  "so it does not move the watermark",
                  source != nullptr ? " from " + source->description : "",
                  format_event_time(time)));
}

TimePlan::Reached DeclaredTime::reached() const {
  const std::lock_guard lock(declaration_.mutex);
  return declaration_.greatest;
}

void DeclaredTime::reach(TimePlan::Reached reached) {
  const std::lock_guard lock(declaration_.mutex);
  if (reached.time > declaration_.greatest.time) declaration_.greatest = reached;
}

Watermark DeclaredTime::watermark(const Watermark& of_sources, Instant now) {
  const config::EventTime& rules = declaration_.rules;
  if (!rules.advances_when_quiet) return of_sources;
  const auto clock = static_cast<std::int64_t>(setup_.wall_time);
  reach({of_sources.time, clock});
  if (of_sources.status != Watermark::Status::idle) return of_sources;
  const SourceAlignment::Progress sources =
      setup_.plan.vertex(setup_.task.vertex).alignment->overall();
  const TimePlan::Reached last = reached();
  if (!sources.is_idle() || sources.quiet_for < rules.idle || last.time == BH_NO_TIME)
    return of_sources;
  // Nothing is known of the time since the last poll, which is long in a topology that is inactive.
  const Duration unknown = now - std::min(now, sources.polled_at);
  const std::int64_t quiet_until = clock - unknown / std::chrono::milliseconds(1);
  const std::int64_t time =
      std::min(last.time + (quiet_until - last.clock), quiet_until - rules.lag.count());
  return {std::max(time / quiet_step * quiet_step, last.time), Watermark::Status::active};
}

}  // namespace bulkhead::engine
