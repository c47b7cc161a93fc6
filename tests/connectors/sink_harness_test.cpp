// CheckpointedSink, through the harness that users test their sinks with.
#include <bulkhead/testing/sink_harness.hpp>

#include "tests/support/catch.hpp"

namespace sink_harness_test {

using namespace bulkhead;
using namespace std::chrono_literals;

/// A destination with transactions, which refuses negative numbers.
struct Ledger {
  std::vector<int> rows;
  std::map<std::string, std::string> markers;
  std::atomic<bool> is_away{false};
  std::atomic<int> answers_to_lose{0};
};
std::unique_ptr<Ledger> ledger;

class LedgerSink : public CheckpointedSink {
  SinkOptions open(Context& context) override {
    if (inputs_of(context).at(0).fields != Fields{"n"}) throw Error("it takes only the field n");
    return {.batch_rows = 2, .batch_delay = 1h, .joined_bytes = 1000, .backlog_bytes = 2000};
  }

  void write(SinkBatch& batch) override {
    if (ledger->is_away) throw Error("the ledger is away");
    std::string& marker = ledger->markers[batch.lineage()];
    for (std::size_t i = batch.resume(marker); i < batch.size(); ++i) {
      const int n = batch[i].get<int>("n");
      if (n < 0) batch.refuse(i, "it is\nnegative");
      if (n >= 0) ledger->rows.push_back(n);
    }
    marker = batch.marker();
    if (ledger->answers_to_lose-- > 0) throw Error("the answer was lost");
  }
};
BULKHEAD_BOLT(LedgerSink, "ledger-sink");

testing::SinkHarness new_harness() {
  ledger = std::make_unique<Ledger>();
  return {"ledger-sink", {"n"}};
}

TEST_CASE("a sink writes a row once, wherever around its checkpoint a crash comes") {
  const int steps = GENERATE(0, 1, 2, 3);
  testing::SinkHarness sink = new_harness();
  const auto feed = [&] {
    for (const int n : {1, -2, 3}) CHECK(sink.feed(n).acked);
  };
  feed();
  if (steps == 1) sink.snapshot();
  REQUIRE(sink.settle());
  CHECK(ledger->rows.empty());
  for (int step = 2; step <= steps; ++step) {
    sink.checkpoint();
    REQUIRE(sink.settle());
  }
  sink.crash();
  if (steps == 0) feed();
  sink.stop();
  CHECK(ledger->rows == std::vector{1, 3});
  REQUIRE(sink.dead_letters().size() == 1);
  CHECK(sink.dead_letters()[0].row.get<int>("n") == -2);
  CHECK(sink.dead_letters()[0].reason == "it is negative");

  sink.replay_dead_letters();
  sink.finish();
  CHECK(sink.dead_letters().size() == 1);
}

TEST_CASE("a write whose answer is lost is not repeated, and keeps its refusals") {
  testing::SinkHarness sink = new_harness();
  ledger->answers_to_lose = 2;
  for (const int n : {1, -2, 3}) sink.feed(n);
  sink.finish();
  CHECK(ledger->rows == std::vector{1, 3});
  CHECK(sink.dead_letters().size() == 1);
}

TEST_CASE("a full backlog holds acks back, and a checkpoint keeps it under at-least-once") {
  testing::SinkHarness sink = new_harness();
  sink.set("topology.guarantee", "at-least-once");
  ledger->is_away = true;
  int fed = 0;
  while (sink.feed(fed++).acked) REQUIRE(fed < 100);
  CHECK(!sink.settle(10ms));
  sink.checkpoint();
  sink.crash();
  ledger->is_away = false;
  REQUIRE(sink.settle());
  CHECK(std::ssize(ledger->rows) == fed);
  CHECK(std::ranges::is_sorted(ledger->rows));
}

TEST_CASE("the rows from finish are left out only if they are the same as the last time") {
  testing::SinkHarness sink = new_harness();
  for (const std::vector<int>& rows : {std::vector{1, -2, 3}, {3, 1, -2}, {4}}) {
    sink.drain();
    for (const int n : rows) sink.feed(n);
    sink.finish();
  }
  CHECK(ledger->rows == std::vector{1, 3, 4});
  CHECK(sink.dead_letters().size() == 1);
}

TEST_CASE("rows that swap their last bytes have another sum of digests") {
  for (char c = 'a'; c < 'z'; ++c) {
    const auto sum = [c](char one, char other) {
      return digest_of(std::string{c, one}) + digest_of(std::string{'z', other});
    };
    CHECK(sum('1', '2') != sum('2', '1'));
  }
}

TEST_CASE("a sink knows its input's fields before the first tuple") {
  testing::SinkHarness sink("ledger-sink", {"m"});
  CHECK_THROWS_WITH(sink.checkpoint(), "it takes only the field n");
}

}  // namespace sink_harness_test
