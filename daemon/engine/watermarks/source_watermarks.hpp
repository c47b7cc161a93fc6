// The watermark of each source of one spout task, such as a file or a partition, and whether the
// source is idle.
//
// Idleness is measured in the time for which the spout has been polled, so neither backpressure nor
// a pause makes a source idle. It ends with a poll that had nothing, since until then the source's
// records may be queued behind those of another.
#pragma once

#include <unordered_map>

#include "daemon/engine/time/clock.hpp"
#include "daemon/engine/watermarks/combined_watermark.hpp"
#include "daemon/engine/watermarks/time_plan.hpp"
#include "wrappers/host/services.hpp"

namespace bulkhead::engine {

/// It is for the task's thread. A null source is the task itself.
class SourceWatermarks {
 public:
  SourceWatermarks(TimePlan& plan, TaskId task, std::string label,
                   std::span<const bh_source* const> opened);

  /// The spout has named a source.
  void add(const bh_source* source);
  void set_status(const bh_source* source, std::uint32_t status);
  /// Notes new records.
  SourceTimes& read_from(const bh_source* source, std::size_t records = 1);
  /// For a record that is emitted again.
  SourceTimes& times_of(const bh_source* source) { return find(source).times; }
  /// After each stretch of polling.
  void note_poll(Instant now, bool had_nothing);

  /// Null unless the source should wait, and then the source that it waits for.
  const std::string* laggard_for(const bh_source* source, std::int64_t wall_time);

  /// The declarations that read times from this task.
  [[nodiscard]] const std::vector<std::uint32_t>& readers() const { return readers_; }
  /// Gives one watermark for each of those. With `is_done`, every source is finished.
  void update(std::vector<Watermark>& watermarks, bool is_done);
  /// How many sources `update` looks at.
  [[nodiscard]] std::size_t size() const { return counted_.size(); }

 private:
  struct Source {
    Source(std::string description, std::size_t declarations)
        : times(std::move(description), declarations) {}

    SourceTimes times;
    std::vector<WatermarkInput> watermarks;  ///< one for each reader
    std::uint32_t status = BH_SOURCE_READING;
    bool has_own_status = false;  ///< the spout sets it
    bool is_counted = false;
    Duration quiet_since{};  ///< in polled time
    std::uint64_t records = 0;
    /// It may read one allowance of records past the mark, until all others have reached its time.
    std::uint64_t records_at_mark = 0;
    std::int64_t time_at_mark = BH_NO_TIME;
    // As of when its time last rose.
    std::int64_t risen_to = BH_NO_TIME;
    Duration risen_at{};
    std::uint64_t too_far_ahead = 0;
  };

  Source& find(const bh_source* source);
  void count(Source& source);
  void drop_if_unused(Source& source);
  [[nodiscard]] Watermark watermark_of(const Source& source, std::size_t reader) const;
  [[nodiscard]] std::int64_t time_of(const Source& source) const;
  [[nodiscard]] bool is_idle(const Source& source, Duration idle) const;
  void note_changes(Source& source);
  void publish_progress();

  TimePlan& plan_;
  TaskId task_;
  std::string label_;
  SourceAlignment& alignment_;
  std::vector<std::uint32_t> readers_;
  std::vector<std::int64_t> reached_;  ///< by reader
  std::unordered_map<const bh_source*, Source> sources_;
  Source& task_itself_;
  const bh_source* last_used_ = nullptr;
  Source* last_found_ = &task_itself_;
  std::vector<Source*> counted_;
  bool sets_statuses_ = false;
  bool has_had_nothing_ = false;
  bool is_done_ = false;
  bool is_unbounded_ = false;
  Duration polled_{};
  Duration had_nothing_at_{};  ///< in polled time, like the next
  Duration had_record_at_{};
  std::optional<Instant> last_poll_;
  SourceAlignment::Progress others_;
};

}  // namespace bulkhead::engine
