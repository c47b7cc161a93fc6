// The watermarks of the partitions of the spout `kafka`.
#include "tests/peers/kafka_jobs.hpp"
#include "tests/support/catch.hpp"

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

}  // namespace
}  // namespace bulkhead::test
