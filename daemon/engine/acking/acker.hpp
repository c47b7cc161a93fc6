// Tracks the tuples that one spout task has emitted, and acts on the outcome of each: it tells the
// spout, schedules a retry, or has the topology restore its last checkpoint.
#pragma once

#include "daemon/engine/acking/ack_router.hpp"
#include "daemon/engine/acking/ack_tracker.hpp"
#include "daemon/engine/acking/deferred_acks.hpp"
#include "daemon/engine/acking/open_records_mark.hpp"
#include "daemon/engine/acking/poison_records.hpp"
#include "daemon/engine/acking/retries.hpp"

namespace bulkhead::engine {

/// What the spout tasks of one run share.
struct AckContext {
  config::Guarantee guarantee;
  const config::Settings& settings;
  bool keeps_checkpoints;
  const config::Masks& masks;
  std::span<const PoisonRecord> poison_records;
  std::function<void(const std::vector<PoisonRecord>&)> passed;

  AckRouter router;
  std::atomic<bool> bolts_have_state{false};
  std::atomic<std::size_t> failing_records{0};  ///< in the retry queues
  /// State holds an effect of a record that has failed, so no further checkpoint may be taken.
  std::atomic<bool> needs_rewind{false};
};

/// Unless a comment says otherwise, it is for the task's thread.
class Acker {
 public:
  class Spout {
   public:
    virtual ~Spout() = default;

    /// Empties the list. The spout may emit meanwhile, and so add to it.
    virtual void deliver_acks(std::vector<std::uint64_t>& ids) = 0;
    virtual void deliver_failure(std::uint64_t id, const Failure& failure) = 0;
    /// Gives the emit of a retry its stamp. Throws if the tuple has no time where it should.
    virtual void stamp_retry(const OutputTuple& tuple, const FailedRecord& record) = 0;
    /// For each root that has timed out: which bolt is to blame, and why.
    virtual std::vector<Failure> explain_timeouts(std::span<const Root> roots) = 0;
  };

  struct Setup {
    AckContext& context;
    Spout& spout;
    const config::Component& component;
    std::uint32_t task_index;
    Doorbell& bell;
    Emitter& emitter;
    StateStore& states;
    Sources& sources;
    DeadLetterOutbox& dead_letters;
    RunControl& control;
    Log& log;
  };

  explicit Acker(const Setup& setup);

  /// In the order in which they take part.
  std::vector<Participant*> participants() { return {&retries_, &deferred_, &poison_records_}; }
  void declare_rewinding() { is_rewinding_ = true; }
  [[nodiscard]] bool is_rewinding() const { return is_rewinding_; }
  void enable_retries(std::uint32_t tries);

  /// Whether `track` is all that a tracked emit of that size takes, and will allocate nothing.
  [[nodiscard]] bool tracks_plainly(std::size_t size) const {
    return !is_at_most_once_ && !poison_records_.has_known() &&
           tracker_.has_room(retries_on_ ? size : 0) && completed_.size() < completed_.capacity();
  }
  /// Opens a root, and has `send` send its tuple with the links that it is given.
  template <class Send>
  void track(std::uint64_t id, Position position, const OutputTuple& tuple, Send send) {
    Link link{tracker_.open(id, position), 0};
    send(Links(&link, 1));
    if (link.sum == 0) {
      succeed(link.root, id);
    } else {
      AckTracker::OpenRoot& open = *tracker_.find(link.root);
      open.sum = link.sum;
      open.has_effect = link.root.has_effect != 0;
      if (retries_on_) tracker_.keep_copy(link.root, tuple, setup_.emitter.stamp().time);
    }
  }

  // The same in steps, for the rows of a batch. Each row that is sent with a root of the block ends
  // in `complete_block` if its link owes nothing by then, and otherwise in `keep_open`.

  std::span<const Root> borrow_block(std::size_t size) { return tracker_.borrow_block(size); }
  void set_position(Root root, Position position) { tracker_.set_position(root, position); }
  void complete_block(std::span<const std::uint64_t> ids) {
    successes_.add(ids.size());
    completed_.insert(completed_.end(), ids.begin(), ids.end());
  }
  void keep_open(std::size_t index, const Link& link, std::uint64_t id, const bh_row& row,
                 std::uint32_t fields) {
    tracker_.open_from_block(index, link, id);
    if (retries_on_) tracker_.keep_row(link.root, row, fields);
  }

  /// Under at-most-once it does not, and each tracked emit goes to `complete_untracked`.
  [[nodiscard]] bool tracks() const { return !is_at_most_once_; }
  void complete_untracked(std::uint64_t id) { completed_.push_back(id); }
  void emit_tracked(const OutputTuple& tuple, std::uint64_t id, Position position);
  void dead_letter(const OutputTuple& tuple, std::uint64_t id, Position position,
                   std::string_view reason);

  /// Takes in what has been reported, and times roots out.
  void update(Instant now);
  /// Emits the retries that are due, for a moment, while fewer than `limit` roots are open.
  void emit_retries(Instant now, std::size_t limit);
  [[nodiscard]] bool has_acks() const { return !completed_.empty(); }
  void deliver_acks();
  /// Before a checkpoint.
  void hand_over_to_state();

  /// For a watermark, which must not overtake the retry of a record that was emitted before it.
  OpenRecordsMark& mark() { return mark_; }

  [[nodiscard]] std::size_t open_roots() const { return tracker_.size(); }
  [[nodiscard]] std::uint64_t closed_roots() const { return successes_.get() + failures_.get(); }
  [[nodiscard]] Instant next_timeout_check() const { return next_epoch_; }
  [[nodiscard]] bool defers_acks() const { return deferred_.is_dirty(); }
  /// Whether so many records have failed that no new ones should be read.
  [[nodiscard]] bool is_saturated() const;
  Retries& retries() { return retries_; }
  [[nodiscard]] const Retries& retries() const { return retries_; }
  [[nodiscard]] const PoisonRecords& poison_records() const { return poison_records_; }

  /// Any thread may call it.
  [[nodiscard]] std::uint64_t failures() const { return failures_.get(); }
  /// Null unless the root is open. A signal handler may call it.
  [[nodiscard]] const Position* position_of(Root root) const;

 private:
  void succeed(Root root, std::uint64_t id) {
    tracker_.close(root);
    successes_.add();
    completed_.push_back(id);
  }
  void add_report(const Link& link);
  [[gnu::noinline]] void complete_unusual(Root root);
  void add_failure(const AckMail::FailedPart& part);
  void expire_roots();
  /// Closes the root. With `may_have_effect`, exactly-once has to rewind.
  void fail(Root root, const Failure& failure, bool may_have_effect);
  Retries::Key add_to_retries(const OutputTuple& tuple, std::uint64_t id, Position position,
                              std::int64_t time = BH_NO_TIME);
  void emit_retry(Retries::Key key);
  /// Acks a record that is now only in the next checkpoint, or in its dead letters.
  void release(std::uint64_t id);

  AckTracker tracker_;
  std::vector<std::uint64_t> completed_;
  Counter successes_;
  bool is_at_most_once_;
  bool retries_on_;
  bool is_rewinding_ = false;
  Setup setup_;
  PoisonRecords poison_records_;
  Retries retries_;
  DeferredAcks deferred_;
  OpenRecordsMark mark_{tracker_, retries_.queue(), setup_.context.settings.message_timeout};
  AckMail mail_;
  /// Under exactly-once a failed tree stays open to its end, which shows if it had an effect.
  std::map<std::uint32_t, Failure> failed_slots_;
  Counter failures_;
  Instant now_;
  Instant next_epoch_;
};

}  // namespace bulkhead::engine
