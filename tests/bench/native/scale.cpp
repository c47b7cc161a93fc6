// The components that scale.py runs.
#include <bulkhead/bulkhead.hpp>
#include <thread>

namespace bench {

using namespace bulkhead;

/// Emits the numbers below `count`, each as its remainder by `keys`. It keeps its position.
class Sequence : public Spout {
  void open(Context& context) override {
    context.declare_rewinding();
    count_ = context.config().get<std::int64_t>("count");
    keys_ = context.config().get_or("keys", count_);
    tracked_ = context.config().get_or("tracked", true);
    stay_ = context.config().get_or("stay", false);
    position_ = context.state<std::int64_t>("position");
    next_ = position_.get();
  }

  Poll next_tuple(SpoutCollector& out) override {
    if (next_ == count_) return stay_ ? Poll::idle : Poll::done;
    tracked_ ? out.emit_tracked(next_, next_ % keys_) : out.emit(next_ % keys_);
    ++next_;
    return Poll::more;
  }

  void snapshot(std::uint64_t /*checkpoint*/) override { position_.set(next_); }

  State<std::int64_t> position_;
  std::int64_t count_ = 0;
  std::int64_t keys_ = 0;
  std::int64_t next_ = 0;
  bool tracked_ = true;
  bool stay_ = false;
};
BULKHEAD_SPOUT(Sequence, "sequence", "n");

/// Counts by key, and at the end emits the number of keys and the sum of their counts.
class Tally : public Bolt {
  void prepare(Context& context) override { count_ = context.keyed_state<std::int64_t>("count"); }
  void execute(const Tuple& /*input*/, Collector& /*out*/) override {
    count_.set(count_.get() + 1);
  }

  void finish(Collector& out) override {
    std::int64_t keys = 0;
    std::int64_t sum = 0;
    count_.for_each([&](const Tuple&, std::int64_t count) {
      ++keys;
      sum += count;
    });
    out.emit(keys, sum);
  }

  KeyedState<std::int64_t> count_;
};
BULKHEAD_BOLT(Tally, "tally", "keys", "sum");

/// Logs the time from the last tuple of the version before to its own first.
class Gap : public Bolt {
  void prepare(Context& context) override {
    log_ = &context.log();
    saved_ = context.state<double>("last");
  }

  void execute(const Tuple& /*input*/, Collector& /*out*/) override {
    const double now =
        std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
    if (std::exchange(last_, now) == 0 && saved_.get() != 0)
      log_->info("gap " + std::to_string(now - saved_.get()));
  }

  void snapshot(std::uint64_t /*checkpoint*/) override {
    if (last_ != 0) saved_.set(last_);
  }

  const Log* log_ = nullptr;
  State<double> saved_;
  double last_ = 0;
};
BULKHEAD_BOLT(Gap, "gap");

/// Counts by key, and logs the longest time between two of its tuples around each checkpoint: from
/// a moment before `snapshot` to `committed`.
class PausedTally : public Bolt {
  using Clock = std::chrono::steady_clock;

  void prepare(Context& context) override {
    log_ = &context.log();
    count_ = context.keyed_state<std::int64_t>("count");
  }

  void execute(const Tuple& /*input*/, Collector& /*out*/) override {
    const std::int64_t count = count_.get();
    count_.set(count + 1);
    // The table has stopped growing once keys come a second time.
    is_full_ = is_full_ || count > 0;
    const Clock::time_point now = Clock::now();
    if (is_measuring_) longest_ = std::max(longest_, now - last_);
    last_ = now;
  }

  void snapshot(std::uint64_t /*checkpoint*/) override { is_measuring_ = is_full_; }

  void committed(std::uint64_t /*checkpoint*/) override {
    if (!std::exchange(is_measuring_, false)) return;
    const Clock::duration longest = std::max(std::exchange(longest_, {}), Clock::now() - last_);
    log_->info("pause=" + std::to_string(longest / std::chrono::microseconds(1)));
  }

  const Log* log_ = nullptr;
  KeyedState<std::int64_t> count_;
  bool is_full_ = false;
  bool is_measuring_ = false;
  Clock::time_point last_;
  Clock::duration longest_{};
};
BULKHEAD_BOLT(PausedTally, "paused-tally");

/// Counts by key, and logs the time from each `snapshot` to its `committed`.
class TimedTally : public Bolt {
  using Clock = std::chrono::steady_clock;

  void prepare(Context& context) override {
    log_ = &context.log();
    count_ = context.keyed_state<std::int64_t>("count");
  }

  void execute(const Tuple& /*input*/, Collector& /*out*/) override {
    count_.set(count_.get() + 1);
  }

  void snapshot(std::uint64_t /*checkpoint*/) override { began_ = Clock::now(); }

  void committed(std::uint64_t /*checkpoint*/) override {
    log_->info("checkpoint=" +
               std::to_string((Clock::now() - began_) / std::chrono::microseconds(1)));
  }

  const Log* log_ = nullptr;
  KeyedState<std::int64_t> count_;
  Clock::time_point began_;
};
BULKHEAD_BOLT(TimedTally, "timed-tally");

class Sleepy : public Bolt {
  void execute(const Tuple& /*input*/, Collector& /*out*/) override {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
};
BULKHEAD_BOLT(Sleepy, "sleepy");

}  // namespace bench
