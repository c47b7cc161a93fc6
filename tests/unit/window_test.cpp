#include <bulkhead/testing.hpp>
#include <thread>

#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

namespace window_test {

using namespace bulkhead;
using namespace std::chrono_literals;
using Texts = std::vector<std::string>;

Windowing chosen;

class Listing : public WindowedBolt {
  Windowing prepare_windows(Context& /*context*/) override { return chosen; }
  void execute_window(const Window& window, Collector& out) override {
    std::string text = std::to_string(window.end_time()) + ':';
    for (const Tuple& tuple : window) text += ' ' + std::to_string(tuple.get<int>("t"));
    out.emit(text);
  }
};
BULKHEAD_BOLT(Listing, "listing", "text");
BULKHEAD_STREAM(Listing, "late", "t");

class Windows : public testing::BoltHarness {
 public:
  explicit Windows(const Windowing& spec) : BoltHarness("listing", {"t"}) { chosen = spec; }

  Texts after(std::initializer_list<int> times) {
    for (const int time : times) CHECK(feed(time).acked);
    Texts texts;
    for (const auto& row : emitted()) texts.push_back(row.get<std::string>(0));
    return texts;
  }
};

TEST_CASE("windows by count tumble and slide, and finish closes the rest") {
  Windows tumbling(Windowing::tumbling(2));
  CHECK(tumbling.after({7, 8, 9}) == Texts{"2: 7 8"});
  tumbling.finish();
  CHECK(tumbling.after({}) == Texts{"4: 9"});
  CHECK(Windows(Windowing::sliding(3, 2)).after({1, 2, 3, 4, 5, 6}) ==
        Texts{"2: 1 2", "4: 2 3 4", "6: 4 5 6"});
}

TEST_CASE("a window by event time waits for the lag, and what comes after that is late") {
  Windows windows(Windowing::tumbling(10ms).event_time("t", 5ms));
  CHECK(windows.after({-1, 3, 1}).empty());
  CHECK(windows.after({14, 9}) == Texts{"0: -1"});
  CHECK(windows.after({15}) == Texts{"10: 1 3 9"});
  CHECK(windows.after({8, 1'000'000'000}) == Texts{"20: 14 15"});
  CHECK(windows.emitted("late").at(0).get<int>("t") == 8);
  CHECK(windows.metric("late") == 1);
}

TEST_CASE("a tuple is in every sliding window that covers it") {
  CHECK(Windows(Windowing::sliding(20ms, 10ms).event_time("t")).after({5, 15, 100}) ==
        Texts{"10: 5", "20: 5 15", "30: 15"});
}

TEST_CASE("a window by the clock closes on a tick, with no further input") {
  Windows windows(Windowing::tumbling(5ms));
  windows.feed(1);
  CHECK(test::eventually([&] {
    windows.tick();
    return windows.emitted().size() == 1;
  }));
}

TEST_CASE("a window that makes no sense is refused") {
  CHECK_THROWS_WITH(Windows(Windowing::sliding(2, 3)).feed(1), has("a slide from 1 to its length"));
  CHECK_THROWS_WITH(Windows(Windowing::tumbling(2).event_time("t")).feed(1),
                    has("has no event time"));
}

}  // namespace window_test
