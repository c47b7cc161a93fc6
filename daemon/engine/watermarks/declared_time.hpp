// Reads the timestamps of one task's tuples, where `eventTime` or a WindowedBolt declares event
// time.
#pragma once

#include "daemon/engine/control/log.hpp"
#include "daemon/engine/transport/route.hpp"
#include "daemon/engine/watermarks/time_plan.hpp"

namespace bulkhead::engine {

/// Throws unless the time is within BH_TIME_LIMIT.
std::int64_t checked_time(std::int64_t time);
/// The time that an emit is given, or BH_NO_TIME.
inline std::int64_t given_time(const bh_emit& request) {
  return (request.flags & BH_EMIT_AT) != 0 ? checked_time(request.time) : BH_NO_TIME;
}
/// As ISO 8601.
std::string format_event_time(std::int64_t time);

/// It is for the task's thread.
class DeclaredTime {
 public:
  struct Setup {
    TimePlan& plan;
    std::uint32_t declaration;
    TaskId task;
    const std::vector<Output>& outputs;
    const std::uint64_t& wall_time;  ///< as of this turn
    host::Metrics& metrics;
    Log& log;
  };

  explicit DeclaredTime(const Setup& setup);

  [[nodiscard]] std::uint32_t slot() const { return setup_.declaration; }
  /// Gives the stamp the time in the tuple's field, if its stream has that field, and reports it.
  /// Throws if the value is no time.
  void read(const OutputTuple& tuple, Stamp& stamp);
  /// The same for rows of one stream and source, up to the first whose time is no integer or is
  /// out of range. Returns how many it has given their times.
  std::size_t read_rows(std::span<bh_row> rows, SourceTimes* source);
  /// Tells the source, which may be null, of a time that has been read from one of its records.
  void report(SourceTimes* source, std::int64_t time);

  /// The watermark for the declared times, given that of the sources.
  Watermark watermark(const Watermark& of_sources, Instant now);
  /// The greatest that any task has had. It is kept only if time advances when it is quiet.
  [[nodiscard]] TimePlan::Reached reached() const;
  void reach(TimePlan::Reached reached);

 private:
  [[gnu::cold]] void report_wrong_clock(SourceTimes* source, std::int64_t time);

  Setup setup_;
  TimePlan::Declaration& declaration_;
  std::vector<std::optional<std::size_t>> positions_;  ///< of the field, by stream
};

}  // namespace bulkhead::engine
