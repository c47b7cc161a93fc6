// Bolts in event time, for lines of "TIME KEY SIDE AMOUNT".
#include <bulkhead/bulkhead.hpp>
#include <sstream>

namespace {

using namespace bulkhead;
using Duration = std::chrono::milliseconds;

/// With `side`, it passes on only the lines of that side.
class Events : public Bolt {
  void prepare(Context& context) override {
    side_ = context.config().get_or<std::string>("side", "");
  }
  void execute(const Tuple& input, Collector& out) override {
    std::istringstream line(input.get<std::string>("line"));
    std::int64_t time = 0;
    std::int64_t key = 0;
    std::string side;
    std::int64_t amount = 0;
    line >> time >> key >> side >> amount;
    if (side_.empty() || side == side_) out.emit(key, time, amount);
  }

  std::string side_;
};
BULKHEAD_BOLT(Events, "events", "key", "time", "amount");

/// -1 under GLOBAL.
std::int64_t number_of(const Tuple& key) { return key.size() > 0 ? key.get<std::int64_t>(0) : -1; }

using CountAndSum = std::tuple<std::int64_t, std::int64_t>;

class Totals : public KeyedWindowBolt<CountAndSum> {
  KeyedWindows prepare_windows(Context& context) override {
    const Config& config = context.config();
    if (config.has("gap")) return KeyedWindows::session(config.get<Duration>("gap"));
    const auto length = config.get<Duration>("length");
    return KeyedWindows::hopping(length, config.get_or("every", length));
  }
  void add(CountAndSum& total, const Tuple& input) override {
    merge(total, {1, input.get<std::int64_t>("amount")});
  }
  void merge(CountAndSum& total, const CountAndSum& later) override {
    std::get<0>(total) += std::get<0>(later);
    std::get<1>(total) += std::get<1>(later);
  }
  void emit_window(const KeyedWindow& window, const CountAndSum& total, Collector& out) override {
    out.emit(number_of(window.key()), window.start(), window.end(), std::get<0>(total),
             std::get<1>(total));
  }
};
BULKHEAD_BOLT(Totals, "totals", "key", "start", "end", "count", "amount");

class Pairs : public JoinBolt {
  Joining prepare_join(Context& context) override {
    const bool is_outer = context.config().get_or("outer", false);
    return (is_outer ? Joining::left_outer : Joining::inner)("left", "right")
        .within(Duration(-30), Duration(100));
  }
  void join(const Tuple& left, const Tuple& right, Collector& out) override {
    out.emit(left.get("key"), left.get("amount"), right.get("amount"));
  }
  void unmatched(const Tuple& left, Collector& out) override {
    out.emit(left.get("key"), left.get("amount"), -1);
  }
};
BULKHEAD_BOLT(Pairs, "pairs", "key", "left", "right");

/// For each time of a key: the sum of its amounts from then until 200 ms later. Its gauge has the
/// most times that it has waited for at once.
class LookingAhead : public Bolt {
  void prepare(Context& context) override {
    timers_ = context.timers("ahead");
    amounts_ = context.keyed_map<std::int64_t, std::int64_t>("amounts");
    peak_ = context.gauge("peak");
  }
  void execute(const Tuple& input, Collector& /*out*/) override {
    if (!amounts_.contains(input.time())) ++waiting_;
    most_waiting_ = std::max(most_waiting_, waiting_);
    peak_.set(static_cast<double>(most_waiting_));
    amounts_.set(input.time(), amounts_.get(input.time()) + input.get<std::int64_t>("amount"));
    timers_.set(input.time() + reach);
  }
  void on_timer(const Timer& timer, Collector& out) override {
    const std::int64_t from = timer.time() - reach;
    std::int64_t sum = 0;
    amounts_.for_each(from, timer.time() + 1,
                      [&](std::int64_t, std::int64_t amount) { sum += amount; });
    amounts_.erase(from);
    --waiting_;
    out.emit(number_of(timer.key()), from, sum);
  }

  static constexpr std::int64_t reach = 200;
  Timers timers_;
  KeyedMap<std::int64_t, std::int64_t> amounts_;
  Gauge peak_;
  std::int64_t waiting_ = 0;
  std::int64_t most_waiting_ = 0;
};
BULKHEAD_BOLT(LookingAhead, "looking-ahead", "key", "time", "amount");

class PerMinute : public WindowedBolt {
  Windowing prepare_windows(Context& /*context*/) override {
    return Windowing::tumbling(std::chrono::minutes(1)).event_time("time");
  }
  void execute_window(const Window& window, Collector& out) override {
    out.emit(window.start_time(), window.size());
  }
};
BULKHEAD_BOLT(PerMinute, "per-minute", "start", "count");

}  // namespace
