// The watermarks of the partitions of the spout `kafka`.
#include "tests/peers/changelog_jobs.hpp"

namespace bulkhead::test {
namespace {

TEST_CASE("each partition has a watermark, a backlog is read in step, and a quiet topic is idle") {
  // The tool gives the number n this time plus n.
  constexpr std::int64_t epoch = 1'700'000'000'000;
  constexpr std::int64_t records = 600'000;
  const Broker broker;
  // The topic "late" starts where "early" ends, and "empty" never has a record.
  broker.tool({"create", "early", "create", "late", "create", "empty", "produce", "early", "0",
               "100000", "produce", "late", "100000", std::to_string(records)});
  const Folder folder;
  const Daemon daemon;
  daemon.submit(folder.write(
      "t.yaml", fmt::format(R"(
name: t
guarantee: exactly-once
spouts:
  - {{{}, parallelism: 2, eventTime: {{field: timestamp, idle: 2s}}}}
bolts:
  - {{id: counts, className: aggregate, config: {{window: {{tumbling: 10s}}, compute: {{n: count}}}}}}
  - {{id: out, className: file-sink, config: {{path: '{}'}}}}
streams:
  - {{from: in, to: counts, grouping: {{type: GLOBAL}}}}
  - {{from: counts, to: out}}
)",
                            from_kafka(broker.address(), "topics: [late, early, empty]"),
                            (folder / "out").string())));
  Strings expected;
  for (std::int64_t start = epoch; start + 10'000 < epoch + records; start += 10'000)
    expected.push_back(fmt::format("{}\t{}\t10000", start, start + 10'000));
  const json status = daemon.await("t", [&](const json& now) {
    return figure_of(now, "emitted") == records &&
           now["components"][2]["watermark"]["state"] == "idle";
  });
  CHECK(status["components"][1]["watermark"]["milliseconds"] == epoch + records - 1);
  eventually([&] { return lines_of(read_file(folder / "out")).size() >= expected.size(); });
  CHECK(lines_of(read_file(folder / "out")) == expected);
  CHECK_THAT(daemon.log("t"), !has("is late"));
}

TEST_CASE("a partition whose records an open transaction holds back does not become idle") {
  const Broker broker(quick_broker);
  broker.tool({"create", "out"});
  const TopicClient client(broker.address());
  for (const std::string topic : {"plain", "logged"}) {
    CAPTURE(topic);
    broker.tool({"create", topic});
    const ClusterNode node((topic == "logged" ? changelog_header() : "name: t\n") +
                           fmt::format(R"(
spouts: [{{{}}}]
bolts:
  - {{id: events, className: json-decode, config: {{fields: {{at: timestamp}}}}, eventTime: {{field: at, idle: 300ms}}}}
  - {{id: counts, className: aggregate, config: {{window: {{tumbling: 1s}}, compute: {{n: count}}}}}}
  - {{id: out, className: kafka-sink, config: {{brokers: '{}', topic: out, keyField: end}}}}
streams:
  - {{from: in, to: events}}
  - {{from: events, to: counts, grouping: {{type: GLOBAL}}}}
  - {{from: counts, to: out}}
)",
                                       from_kafka(broker.address(), "topics: " + topic),
                                       broker.address()));
    const std::int64_t start = topic == "logged" ? 10'000 : 0;
    const auto send = [&](const TopicClient& from, int partition, std::int64_t time) {
      from.send(topic, partition, "", json{{"at", start + time}}.dump());
      from.flush();
    };
    const auto count_of_first_window = [&] {
      for (const auto& [end, row] : client.read("out")) {
        if (end == std::to_string(start + 1000)) return row.value_or("").back() - '0';
      }
      return 0;
    };
    send(client, 0, 100);
    node.daemon.await("t", [](const json& now) { return figure_of(now, "emitted") == 1; });
    {
      const TopicClient undecided(broker.address(), topic);
      send(undecided, 0, 0);
      send(client, 0, 200);
      // Long enough to become idle, and then for the window's result to be committed.
      std::this_thread::sleep_for(std::chrono::seconds(1));
      send(client, 1, 5000);
      std::this_thread::sleep_for(std::chrono::seconds(2));
    }
    // A new producer of that id aborts the transaction.
    const TopicClient successor(broker.address(), topic);
    REQUIRE(eventually([&] { return count_of_first_window() > 0; }));
    CHECK(count_of_first_window() == 2);
  }
}

}  // namespace
}  // namespace bulkhead::test
