// Event time in one spout task: the watermarks of its sources, and their alignment.
#pragma once

#include "daemon/engine/acking/acker.hpp"
#include "daemon/engine/watermarks/source_watermarks.hpp"
#include "daemon/engine/watermarks/task_time.hpp"

namespace bulkhead::engine {

/// It is for the task's thread, apart from `trouble`.
class SpoutTime final : public TaskTime, public host::SourceServices {
 public:
  SpoutTime(const Setup& setup, Acker& acker);

  void start(TimePlan& plan) override;
  [[nodiscard]] bool is_settled() const override { return !is_stale() && TaskTime::is_settled(); }
  /// The spout has named a source.
  void add(const bh_source& source);
  /// For a spout that passes on a stream from elsewhere: that stream's watermark, which it sends in
  /// place of one from its sources.
  void relay(const Watermark& watermark) { relayed_ = watermark; }

  /// Both give the next emit its stamp, and throw if the tuple has no time where it should.
  void stamp(const OutputTuple& tuple, const bh_source* source, std::int64_t time) {
    apply(tuple, {time, sources_ ? &sources_->read_from(source) : nullptr});
  }
  void stamp_retry(const OutputTuple& tuple, const bh_source* source, std::int64_t time) {
    apply(tuple, {time, sources_ ? &sources_->times_of(source) : nullptr});
  }

  struct StampedRows {
    std::size_t count;
    SourceTimes* source;
  };
  /// Gives the first rows of one stream and source their times, as far as none needs `stamp`.
  StampedRows stamp_rows(std::span<bh_row> rows, const bh_source* source);

  /// Whether it should wait with polling, for bolts to catch up with their timers.
  [[nodiscard]] bool is_throttled() const { return plan_ != nullptr && plan_->tasks_behind > 0; }
  void note_poll(Instant now, bool is_idle, bool has_emitted);
  /// Sends the watermarks that are due. Returns when it wants its next turn.
  Instant take_turn(Instant now, bool is_done);
  [[nodiscard]] std::string trouble() const { return trouble_.text(); }

  [[nodiscard]] bool has_event_time() const override { return sources_.has_value(); }
  void set_source_status(const bh_source* source, std::uint32_t status) override;
  bool is_source_ahead(const bh_source* source) override;
  [[nodiscard]] std::int64_t watermark() const override { return outgoing_; }

 private:
  struct Idleness {
    std::int64_t time = BH_NO_TIME;  ///< the watermark's
    bool lasts = false;
    Instant held_until;
  };

  void hold_if_waking(std::size_t reader, Watermark& watermark, Instant now);
  /// Whether records have ended since the last update, whose times it may not have seen.
  [[nodiscard]] bool is_stale() const {
    return sources_ && acker_.closed_roots() != closed_at_update_;
  }
  void update(SourceWatermarks& sources, Instant now, bool is_done);

  Acker& acker_;
  std::set<const bh_source*> named_;  ///< before the start
  bool has_started_ = false;
  std::optional<SourceWatermarks> sources_;
  std::optional<Watermark> relayed_;
  std::vector<Watermark> of_sources_;
  std::vector<Idleness> last_idleness_;  ///< for each of those
  Instant next_update_;
  std::uint64_t closed_at_update_ = 0;
  bool was_done_ = false;
  const std::string* laggard_ = nullptr;  ///< that a source has waited for in this poll
  std::optional<Instant> waiting_since_;
  Trouble trouble_;
};

}  // namespace bulkhead::engine
