#include <bulkhead/testing.hpp>
#include <future>

#include "tests/support/catch.hpp"

namespace harness_test {

using namespace bulkhead;

class Tally : public Bolt {
  void prepare(Context& context) override {
    step_ = context.config().get<int>("step");
    count_ = context.keyed_state<int>("count");
    context.log().info("ready");
  }
  void execute(const Tuple& input, Collector& out) override {
    if (input.get<std::string>("word").empty()) throw Error("no word");
    count_.set(count_.get() + step_);
    out.stream("seen").emit(std::vector{input.get<std::string>(0)});
  }
  void finish(Collector& out) override {
    count_.for_each([&](const Tuple& key, int count) { out.emit(key.get(0), count); });
  }

  int step_ = 0;
  KeyedState<int> count_;
};
BULKHEAD_BOLT(Tally, "tally", "word", "count");
BULKHEAD_STREAM(Tally, "seen", "words");
BULKHEAD_CONFIG(Tally, "step", "integer", "10");

class Later : public Bolt {
  void prepare(Context& context) override { context_ = &context; }
  void execute(const Tuple& input, Collector& out) override {
    work_ = std::async([this, held = out.hold(input)]() mutable {
      context_->post([held = std::move(held)](Collector& later) {
        later.anchored(held).forward(held.tuple());
        held.ack();
      });
    });
  }

  Context* context_ = nullptr;
  std::future<void> work_;
};
BULKHEAD_BOLT(Later, "later", "n");

TEST_CASE("the harness feeds a bolt, and keeps its emits, state, failures and log") {
  testing::BoltHarness tally("tally", {"word"});
  tally.group_by({"word"});
  for (const char* word : {"a", "b", "a"}) CHECK(tally.feed(word).acked);
  CHECK(tally.feed("").reason == "no word");
  tally.finish();
  const auto rows = tally.emitted();
  REQUIRE(rows.size() == 2);
  CHECK((rows[0].get<std::string>("word") == "a" && rows[0].get<int>(1) == 20));
  CHECK(tally.emitted("seen").at(1).get<std::vector<std::string>>(0).at(0) == "b");
  CHECK(tally.log() == std::vector<std::string>{"ready"});
}

TEST_CASE("the harness waits for held tuples") {
  testing::BoltHarness later("later", {"n"});
  const testing::Outcome& outcome = later.feed(7);
  CHECK_FALSE(outcome.acked);
  CHECK(later.settle());
  CHECK(outcome.acked);
  CHECK(later.emitted().at(0).get<int>("n") == 7);
}

TEST_CASE("the harness names a missing class, and passes on what prepare throws") {
  CHECK_THROWS_WITH(testing::BoltHarness("absent", {}), has("no such class \"absent\""));
  testing::BoltHarness tally("tally", {"word"});
  tally.set("step", "many");
  CHECK_THROWS_WITH(tally.feed("a"), has("config \"step\": expected integer"));
}

TEST_CASE("an extension is refused with a reason on a worker of the first ABI") {
  bh_host first{.size = offsetof(bh_host, get_extension)};
  first.get_extension = [](const char*) -> const void* { throw Error("read past the table"); };
  const bh_context raw{.size = sizeof raw, .host = &first};
  CHECK_THROWS_WITH(Retries::enable(Context(raw)), has("lacks the extension bulkhead.retries/1"));
}

}  // namespace harness_test
