// Timers, keyed maps, windows and joins as a bolt sees them, in the SDK's harness.
#include <bulkhead/testing.hpp>
#include <random>

#include "tests/support/catch.hpp"

namespace keyed_time_test {

using namespace bulkhead;
using namespace std::chrono_literals;
using Texts = std::vector<std::string>;
using Numbers = std::vector<std::int64_t>;
using std::to_string;

Texts texts_of(testing::BoltHarness& harness, std::string_view stream = "default") {
  Texts texts;
  for (const auto& row : harness.emitted(stream))
    texts.push_back(row.get<std::string>(0) + " @" + to_string(row.time()));
  return texts;
}

/// Reports an order that is not confirmed within 10 ms of event time, and after a second by the
/// clock what else has come for it.
class Reminder : public Bolt {
  void prepare(Context& context) override {
    context_ = &context;
    deadlines_ = context.timers("deadline");
    reports_ = context.clock_timers("report");
    ordered_at_ = context.keyed_state<std::int64_t>("ordered", event_time_to_live(20ms));
    notes_ = context.keyed_list<std::string>("notes");
  }

  void execute(const Tuple& input, Collector& out) override {
    const auto what = input.get<std::string>("what");
    if (what == "order") {
      ordered_at_.set(input.time());
      deadlines_.set(input.time() + 10, 7);
    } else if (what == "confirm") {
      deadlines_.cancel(ordered_at_.get() + 10, 7);
    } else if (what == "ask") {
      out.at(context_->watermark()).emit("ordered at " + to_string(ordered_at_.get()));
    } else {
      if (notes_.empty()) reports_.set(context_->clock_time() + 1000);
      notes_.append(what);
    }
  }

  void on_timer(const Timer& timer, Collector& out) override {
    std::string text = std::string(timer.name()) + ' ' + timer.key().get<std::string>("id");
    if (timer.tag() == 7) text += " since " + to_string(ordered_at_.get());
    while (const auto note = notes_.take_first()) text += ' ' + *note;
    out.emit(text);
  }

  Context* context_ = nullptr;
  Timers deadlines_;
  Timers reports_;
  KeyedState<std::int64_t> ordered_at_;
  KeyedList<std::string> notes_;
};
BULKHEAD_BOLT(Reminder, "reminder", "text");

TEST_CASE("a test moves event time and the clock, which fire timers and end times to live") {
  testing::BoltHarness bolt("reminder", {"id", "what"});
  bolt.group_by({"id"});
  bolt.at(105).feed("b", "order");
  bolt.at(100).feed("a", "order");
  bolt.at(100).feed("c", "order");
  bolt.at(103).feed("c", "confirm");
  bolt.advance_watermark(110);
  CHECK(texts_of(bolt).empty());
  bolt.advance_watermark(119);
  CHECK(texts_of(bolt) == Texts{"deadline a since 100 @110", "deadline b since 105 @115"});
  bolt.feed("a", "ask");
  bolt.advance_watermark(120);
  bolt.feed("a", "ask");
  CHECK(texts_of(bolt) == Texts{"ordered at 100 @119", "ordered at 0 @120"});

  bolt.feed("a", "one");
  bolt.feed("a", "two");
  bolt.advance_clock(999ms);
  CHECK(texts_of(bolt).empty());
  bolt.advance_clock(1ms);
  CHECK(texts_of(bolt) == Texts{"report a one two @120"});
}

TEST_CASE("a tuple without a time says so") {
  testing::BoltHarness bolt("reminder", {"id", "what"});
  bolt.group_by({"id"});
  CHECK_THAT(bolt.feed("a", "order").reason, has("from \"input\" has no event time"));
}

class Ranges : public Bolt {
  void prepare(Context& context) override { map_ = context.keyed_map<std::string, int>("map"); }
  void execute(const Tuple& input, Collector& out) override {
    const auto word = input.get<std::string>("word");
    map_.set(word, map_.get(word) + 1);
    std::string text;
    map_.for_each("b", "d",
                  [&](const std::string& key, int count) { text += key + to_string(count); });
    const KeyedMap<std::string, int>::Entry none;
    out.emit(text, map_.first().value_or(none).first, map_.last().value_or(none).first,
             map_.at_or_before("bz").value_or(none).first);
    if (word == "clear") map_.clear();
  }

  KeyedMap<std::string, int> map_;
};
BULKHEAD_BOLT(Ranges, "ranges", "range", "first", "last", "before");

TEST_CASE("a keyed map is ordered, has range scans, and belongs to its key") {
  testing::BoltHarness bolt("ranges", {"key", "word"});
  bolt.group_by({"key"});
  bolt.feed(2, "bb");
  for (const char* word : {"d", "c", "a", "b", "c"}) bolt.feed(1, word);
  const testing::Row last = bolt.emitted().back();
  CHECK(last.get<std::string>("range") == "b1c2");
  CHECK(last.get<std::string>("first") + last.get<std::string>("last") +
            last.get<std::string>("before") ==
        "adb");
  bolt.feed(1, "clear");
  bolt.feed(1, "c");
  CHECK(bolt.emitted().back().get<std::string>("range") == "c1");
}

KeyedWindows chosen_windows;
int merges = 0;

/// Its accumulator lists its tuples, so a result shows each that is missing, extra or repeated.
class Collecting : public KeyedWindowBolt<Numbers> {
  KeyedWindows prepare_windows(Context& /*context*/) override { return chosen_windows; }
  void add(Numbers& total, const Tuple& input) override { total.push_back(input.get<int>("n")); }
  void merge(Numbers& total, const Numbers& later) override {
    ++merges;
    total.insert(total.end(), later.begin(), later.end());
  }
  void emit_window(const KeyedWindow& window, const Numbers& total, Collector& out) override {
    out.emit(window.key().get<int>("key"), window.start(), window.end(), total);
  }
};
BULKHEAD_BOLT(Collecting, "collecting", "key", "start", "end", "numbers");
BULKHEAD_STREAM(Collecting, "late", "key", "n");

/// By key, start and end.
using Results = std::multiset<std::pair<std::array<std::int64_t, 3>, std::multiset<std::int64_t>>>;

class Windows : public testing::BoltHarness {
 public:
  explicit Windows(const KeyedWindows& windows) : BoltHarness("collecting", {"key", "n"}) {
    chosen_windows = windows;
    group_by({"key"});
  }

  Results results() {
    Results all;
    for (const auto& row : emitted()) {
      const std::array window{row.get<std::int64_t>(0), row.get<std::int64_t>(1),
                              row.get<std::int64_t>(2)};
      REQUIRE(row.time() == window[2] - 1);
      const auto numbers = row.get<Numbers>(3);
      all.insert({window, {numbers.begin(), numbers.end()}});
    }
    return all;
  }
};

/// Keeps every window whole, and applies the rules to each.
class WindowModel {
 public:
  explicit WindowModel(const KeyedWindows& spec) : spec_(spec) {}

  Results results;

  /// False if it is late.
  bool add(std::int64_t key, std::int64_t time, std::int64_t number) {
    const std::int64_t length = spec_.length.count();
    if (spec_.is_session) return add_to_session({key, time, time + length}, number);
    bool is_taken = false;
    for (std::int64_t start = time - length + 1; start <= time; ++start) {
      if (start % spec_.slide.count() == 0)
        is_taken |= add_to({key, start, start + length}, {number});
    }
    return is_taken;
  }

  void advance(std::int64_t watermark) {
    for (const auto& entry : windows_) {
      if (!is_closed(entry.first, watermark_) && is_closed(entry.first, watermark))
        results.insert(entry);
    }
    watermark_ = watermark;
    std::erase_if(windows_, [this](const auto& entry) { return is_gone(entry.first); });
  }

 private:
  using Window = std::array<std::int64_t, 3>;

  [[nodiscard]] bool is_closed(const Window& window, std::int64_t watermark) const {
    return spec_.is_session ? watermark > window[2] : watermark >= window[2];
  }
  [[nodiscard]] bool is_gone(const Window& window) const {
    return is_closed(window, watermark_ - spec_.lateness.count());
  }

  bool add_to(const Window& window, const std::multiset<std::int64_t>& numbers) {
    if (is_gone(window)) return false;
    windows_[window].insert(numbers.begin(), numbers.end());
    if (is_closed(window, watermark_)) results.insert(*windows_.find(window));
    return true;
  }

  bool add_to_session(const Window& own, std::int64_t number) {
    Window merged = own;
    std::multiset<std::int64_t> numbers{number};
    std::erase_if(windows_, [&](const auto& entry) {
      const Window& other = entry.first;
      if (other[0] != own[0] || other[1] > own[2] || other[2] < own[1]) return false;
      merged = {own[0], std::min(merged[1], other[1]), std::max(merged[2], other[2])};
      numbers.insert(entry.second.begin(), entry.second.end());
      return true;
    });
    return add_to(merged, numbers);
  }

  KeyedWindows spec_;
  std::int64_t watermark_ = -1'000'000;
  std::map<Window, std::multiset<std::int64_t>> windows_;
};

TEST_CASE("windows of every kind follow the rules, also for tuples behind the watermark") {
  const KeyedWindows kind =
      GENERATE(KeyedWindows::tumbling(10ms), KeyedWindows::hopping(12ms, 4ms),
               KeyedWindows::hopping(10ms, 4ms), KeyedWindows::hopping(40ms, 4ms),
               KeyedWindows::hopping(33ms, 6ms), KeyedWindows::session(6ms));
  const KeyedWindows spec = kind.allowed_lateness(GENERATE(0ms, 15ms));
  const unsigned seed = GENERATE(1U, 2U);
  CAPTURE(spec.length.count(), spec.slide.count(), spec.lateness.count(), seed);
  std::mt19937 random(seed);
  Windows windows(spec);
  WindowModel model(spec);
  std::int64_t now = -200;
  for (int number = 0; number < 500; ++number) {
    now += random() % 40 == 0 ? 70 : random() % 3;
    const std::int64_t key = random() % 3;
    const std::int64_t time =
        now - static_cast<std::int64_t>(random() % (random() % 8 == 0 ? 80 : 12));
    REQUIRE(windows.at(time).feed(key, number).acked);
    REQUIRE(windows.emitted("late").empty() == model.add(key, time, number));
    if (random() % 3 != 0) continue;
    windows.advance_watermark(now - 10);
    model.advance(now - 10);
    REQUIRE((windows.results() == std::exchange(model.results, {})));
  }
  CHECK(windows.metric("late") > 0);
  windows.finish();
  model.advance(1'000'000);
  REQUIRE((windows.results() == model.results));
}

TEST_CASE("a hopping window takes as few merges for each result, however many panes it has") {
  Windows windows(KeyedWindows::hopping(GENERATE(10ms, 200ms), 1ms));
  merges = 0;
  for (int time = 0; time < 600; ++time) {
    windows.at(time).feed(0, time);
    windows.advance_watermark(time);
  }
  CHECK(merges <= 3 * static_cast<int>(windows.emitted().size()));
}

TEST_CASE("keyed windows that make no sense are refused") {
  CHECK_THROWS_WITH(Windows(KeyedWindows::hopping(2ms, 3ms)).feed(1, 1), has("slide must be"));
  CHECK_THROWS_WITH(Windows(KeyedWindows::session(0ms)).feed(1, 1), has("length or gap"));
  CHECK_THAT(Windows(KeyedWindows::tumbling(1ms)).feed(1, 1).reason, has("has no event time"));
}

class Pairing : public JoinBolt {
  Joining prepare_join(Context& /*context*/) override {
    return Joining::left_outer("input", "payments").within(-2ms, 10ms);
  }
  void join(const Tuple& left, const Tuple& right, Collector& out) override {
    out.emit(left.get<std::string>("order") + right.get<std::string>("payment"));
  }
  void unmatched(const Tuple& left, Collector& out) override {
    out.emit(left.get<std::string>("order"));
  }
};
BULKHEAD_BOLT(Pairing, "pairing", "text");
BULKHEAD_STREAM(Pairing, "late", "input", "values");

TEST_CASE("a join emits on arrival within both bounds, and the unmatched once none can come") {
  testing::BoltHarness bolt("pairing", {"id", "order"});
  bolt.group_by({"id"});
  bolt.add_input("payments", {"payment", "for"}, {"for"});
  bolt.from("payments").at(97).feed("a", 1);
  bolt.at(98).feed("b", 1);
  bolt.from("input").at(100).feed(1, "X");
  bolt.feed(1, "Y");
  bolt.feed(2, "Z");
  CHECK(texts_of(bolt) == Texts{"Xb @100", "Yb @100"});
  bolt.advance_watermark(110);
  bolt.from("payments").at(110).feed("c", 1);
  bolt.at(111).feed("d", 1);
  bolt.feed("e", 2);
  CHECK(texts_of(bolt) == Texts{"Xc @110", "Yc @110"});
  bolt.advance_watermark(111);
  CHECK(texts_of(bolt) == Texts{"Z @110"});
  bolt.at(110).feed("f", 1);
  const testing::Row late = bolt.emitted("late").at(0);
  CHECK(late.get<std::string>("input") == "payments");
  CHECK(late.get<std::map<std::string, Value>>("values").at("payment").get<std::string>() == "f");
}

/// Counts how many entries the logic looks at.
class CountingServices final : public operators::Services {
 public:
  CountingServices() {
    host_.key_fields.emplace();
    host_.key = testing::Row("", "", {}, nullptr);
    for (const char* side : {"left", "right"})
      host_.input_shapes.emplace_back(side, "", Texts{}, nullptr);
  }

  int seeks = 0;

  operators::SortedState& open_sorted_state(const bh_state_spec& spec) override {
    return states_.emplace_back(host_.open_sorted_state(spec), seeks);
  }
  operators::TimerSet& open_timers(std::string_view name, OnTimer on_timer) override {
    return inner_.open_timers(name, std::move(on_timer));
  }
  [[nodiscard]] std::int64_t watermark() const override { return BH_NO_TIME; }
  void delay_watermark(std::int64_t /*milliseconds*/) override {}
  const bh_tuple& current_key() override { return inner_.current_key(); }
  const bh_stream& input_from(std::string_view component) override {
    return inner_.input_from(component);
  }

 private:
  struct Counted final : operators::SortedState {
    Counted(SortedState& state, int& counter) : inner(state), seeks(counter) {}

    const bh_value* get(const bh_value& subkey) override { return inner.get(subkey); }
    void set(const bh_value& subkey, const bh_value& value) override { inner.set(subkey, value); }
    void erase(const bh_value& subkey) override { inner.erase(subkey); }
    std::optional<Entry> seek(const bh_value* from, std::uint32_t direction) override {
      ++seeks;
      return inner.seek(from, direction);
    }

    SortedState& inner;
    int& seeks;
  };

  void invoke(bh_status (*function)(void*), void* data, std::int64_t /*time*/) override {
    function(data);
  }

  testing::StandIn host_{"pairing"};
  operators::Services& inner_ = host_;
  std::deque<Counted> states_;
};

TEST_CASE("a join looks only at the rows that match, however many its key has") {
  CountingServices services;
  int matches = 0;
  const auto count = [](void* data, const bh_tuple*, const bh_tuple*) -> bh_status {
    ++*static_cast<int*>(data);
    return BH_OK;
  };
  operators::IntervalJoin join(services, {sizeof(bh_join_spec), 0, detail::text("left"),
                                          detail::text("right"), 0, 2, &matches, count});
  const auto add = [&](const char* side, std::int64_t time) {
    join.add({sizeof(bh_tuple), 0, nullptr, &services.input_from(side), time});
  };
  for (int time = 0; time < 1000; ++time) add("left", time);
  services.seeks = 0;
  add("right", 500);
  CHECK(matches == 3);
  CHECK(services.seeks <= matches + 2);
}

}  // namespace keyed_time_test
