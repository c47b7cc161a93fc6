// Exactly-once into Kafka, as a reader with `read_committed` sees it.
#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include "tests/peers/kafka_jobs.hpp"
#include "tests/support/catch.hpp"

namespace bulkhead::test {
namespace {

const std::string exactly_once =
    "guarantee: exactly-once\nconfig: {topology.checkpoint.interval.secs: 100ms, "
    "topology.restart.backoff.max.secs: 100ms}";
const std::string quick_session =
    "properties: {session.timeout.ms: 1500, heartbeat.interval.ms: 200}";

void append(const fs::path& file, const std::string& text) {
  std::ofstream(file, std::ios::app) << text;
}

std::string following(const fs::path& file) {
  return fmt::format("id: in, className: file-lines, config: {{path: '{}', follow: true}}",
                     file.string());
}

/// -1 if the sink has not reported it.
double unwritten_bytes(const json& status) {
  if (status["components"].empty()) return -1;
  return status["components"].back()["metrics"].value("unwrittenBytes", -1.0);
}

std::string await_all(const Broker& broker, const std::string& topic, std::int64_t end) {
  std::string rows;
  eventually(
      [&] { return missing_and_repeated(rows = broker.tool({"dump", topic}), end).first == 0; });
  return rows;
}

/// The topology "feed" writes a file to the topic "middle", and "copy" counts that into "out".
void survive_kills(unsigned seed, int kills) {
  INFO("seed " << seed);
  Broker broker;
  broker.tool({"create", "middle", "create", "out"});
  Daemon daemon;
  const Folder folder;
  const fs::path input = folder.write("in", "");
  daemon.submit(folder.write("feed.yaml", chain("feed", {"libobserved.so"},
                                                {following(input), "id: keyed",
                                                 to_kafka(broker.address(), "topic: middle")},
                                                exactly_once)));
  daemon.submit(folder.write(
      "copy.yaml",
      fmt::format(R"(name: copy
{}
bundle: {{libraries: ['{}']}}
spouts: [{{{}, parallelism: 3}}]
bolts:
  - {{id: records, parallelism: 2, config: {{count: true}}}}
  - {{{}, parallelism: 2}}
streams: [{{from: in, to: records, grouping: {{type: FIELDS, args: [key]}}}}, {{from: records, to: out}}])",
                  exactly_once, plugin("libobserved.so").string(),
                  from_kafka(broker.address(), "topics: middle, " + quick_session),
                  fmt::format("id: out, className: kafka-sink, config: {{brokers: '{}', "
                              "topic: out, keyField: key}}",
                              broker.address()))));
  std::int64_t written = 0;
  std::jthread feeder([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); written += 20) {
      append(input, numbered_lines(written, written + 20));
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  });

  std::mt19937 random(seed);
  const auto await_work = [&](const std::string& name, const json& not_in = {}) {
    return daemon.await(name, [&](const json& now) {
      return now["state"] == "active" && now["pid"] != not_in && figure_of(now, "acked") > 0;
    })["pid"];
  };
  std::map<std::string, json> killed;
  for (int i = 0; i < kills; ++i) {
    const std::string name = i % 2 == 0 ? "copy" : "feed";
    const json pid = await_work(name, killed[name]);
    // It decides in which step of a checkpoint or a transaction the kill comes.
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % 1200));
    if (i % 10 == 4) {
      broker.stop(SIGKILL);
      broker.start();
    } else if (i % 5 == 2) {
      daemon.restart(SIGKILL);
    } else {
      kill(pid, SIGKILL);
      killed[name] = pid;
    }
  }
  feeder.request_stop();
  feeder.join();

  const std::string out = await_all(broker, "out", written);
  const std::string middle = broker.tool({"dump", "middle"});
  INFO(daemon.log("feed") << daemon.log("copy"));
  CHECK(missing_and_repeated(middle, written) == each_once);
  CHECK(keeps_order_of_keys(middle));
  CHECK(missing_and_repeated(out, written) == each_once);
  CHECK(std::ranges::all_of(lines_of(out), [](const std::string& row) {
    const std::int64_t n = std::stoll(row);
    return row.starts_with(fmt::format("{}\tk{}\t{}|", n, n % 100, n / 100 + 1));
  }));
  const std::string logs = daemon.log("feed") + daemon.log("copy");
  fmt::print("{} records; of {} recoveries with rows, {} found them all in Kafka\n", written,
             count_of("the checkpoint holds", logs), count_of("of which 0 are not", logs));
}

TEST_CASE("records go from a file to Kafka and on to Kafka once, through 30 kills") {
  survive_kills(1, 30);
}

TEST_CASE("records go from a file to Kafka and on to Kafka once, through 200 kills", "[.soak]") {
  survive_kills(std::random_device()(), 200);
}

TEST_CASE("rows are written once after a kill before their commit, a kill after it, and --fresh") {
  const Broker broker;
  broker.tool({"create", "in", "produce", "in", "0", "1000"});
  const Daemon daemon;
  const Folder folder;
  // No transaction can commit while the topic is missing.
  const fs::path yaml =
      folder.write("t.yaml", chain("t", {},
                                   {from_kafka(broker.address(), "topics: in, " + quick_session),
                                    to_kafka(broker.address(), "topic: out")},
                                   exactly_once));
  daemon.submit(yaml);
  const auto await_unwritten = [&] {
    return daemon.await("t", [](const json& now) {
      return figure_of(now, "acked") == 1000 && unwritten_bytes(now) > 0 &&
             figure_of(now, "lag") == 1000;
    });
  };
  await_unwritten();
  await_trouble(daemon, "t", "Unknown topic");

  // The group's offsets have not moved past rows that only the state holds.
  CHECK_THAT(daemon.call({"rebalance", "t", "-e", "out=2"}).err, has("would be lost"));
  daemon.ask({"restart", "t", "--fresh"});
  const json before = await_unwritten();
  daemon.await("t", [](const json& now) {
    return now["components"][1]["stateBytes"] > 0 && !now["checkpoint"].is_null();
  });
  kill(before["pid"], SIGKILL);
  daemon.await("t",
               [](const json& now) { return now["restarts"] == 1 && now["state"] == "active"; });
  // This state lacks the news that its rows get written.
  daemon.ask({"kill", "t", "--keep-state"});
  const fs::path state = daemon.state() / "topologies/t";
  fs::copy(state, folder / "before", fs::copy_options::recursive);
  broker.tool({"create", "out"});
  daemon.submit(yaml);
  await_caught_up(daemon, "t");
  CHECK_THAT(daemon.log("t"), has("the checkpoint holds") && !has("of which 0 are not"));
  CHECK(missing_and_repeated(broker.tool({"dump", "out"}), 1000) == each_once);

  daemon.ask({"kill", "t", "--keep-state"});
  fs::remove_all(state);
  fs::rename(folder / "before", state);
  daemon.submit(yaml);
  daemon.await_log("t", "of which 0 are not in Kafka yet");

  // After a clean stop the state holds no rows, so the sink may have other tasks.
  broker.tool({"produce", "in", "1000", "2000"});
  daemon.ask({"rebalance", "t", "-e", "out=2", "-e", "in=2"});
  broker.tool({"produce", "in", "2000", "3000"});
  daemon.ask({"restart", "t", "--fresh"});
  broker.tool({"produce", "in", "3000", "4000"});
  CHECK(missing_and_repeated(await_all(broker, "out", 4000), 4000) == each_once);
}

TEST_CASE("a change that is undone does not write its lines to Kafka again") {
  const Broker broker;
  broker.tool({"create", "out"});
  const Folder folder;
  const fs::path input = folder.write("in", numbered_lines(0, 100));
  const fs::path yaml = folder.write(
      "t.yaml", chain("t", {"libobserved.so"},
                      {"id: in, className: file-lines, config: {follow: true, path: '" +
                           input.string() + "'}",
                       "id: keyed", to_kafka(broker.address())},
                      "guarantee: exactly-once"));
  const auto await_rows = [&](std::int64_t end) {
    return eventually([&] { return std::ssize(lines_of(broker.tool({"dump", "out"}))) >= end; });
  };
  const Daemon daemon;
  daemon.submit(yaml);
  Process restart(command({"restart", "t", "--settle", "10m"}), daemon.launch());
  const json settling = daemon.await("t", [](const json& now) { return now["settling"] == true; });
  append(input, numbered_lines(100, 200));
  REQUIRE(await_rows(200));
  kill(settling["pid"], SIGKILL);
  CHECK(restart.wait().status == 1);
  append(input, numbered_lines(200, 300));
  REQUIRE(await_rows(300));
  CHECK(missing_and_repeated(broker.tool({"dump", "out"}), 300) == each_once);
}

TEST_CASE("a batch run writes each line once, also after --fresh, and equal totals only once") {
  const Broker broker;
  broker.tool({"create", "out", "create", "totals"});
  const Folder folder;
  const fs::path input = folder.write("in", numbered_lines(0, 1000));
  const auto run = [&](const std::string& topic, const std::string& keyed, Strings flags = {}) {
    flags.insert(flags.end(), {"--state-dir", folder / topic});
    const Result result = run_yaml(
        file_to_kafka(input, broker, "topic: " + topic, "guarantee: exactly-once", keyed), flags);
    INFO(result.err);
    REQUIRE(result.status == 0);
  };
  run("out", "{}");
  run("totals", "{total: true}");
  run("totals", "{total: true}");
  append(input, numbered_lines(1000, 2000));
  run("out", "{}");
  run("totals", "{total: true}");
  folder.write("in", numbered_lines(2000, 3000));
  run("out", "{}", {"--fresh"});
  CHECK(missing_and_repeated(broker.tool({"dump", "out"}), 3000) == each_once);
  const Strings totals = lines_of(broker.tool({"dump", "totals"}));
  REQUIRE(totals.size() == 2);
  CHECK((totals[0].starts_with("1000|") && totals[1].starts_with("2000|")));
}

}  // namespace
}  // namespace bulkhead::test
