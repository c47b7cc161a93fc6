// What `kafka-sink` does with records and batches that a broker refuses.
#include <set>

#include "tests/peers/kafka_jobs.hpp"
#include "tests/support/catch.hpp"

namespace bulkhead::test {
namespace {

std::vector<json> dead_letters_in(const fs::path& state) {
  std::vector<json> letters;
  for (const std::string& line :
       lines_of(run_checked(command({"dead-letters", "t", "--json", "--state-dir", state}))))
    letters.push_back(json::parse(line));
  return letters;
}

TEST_CASE("a compacted topic that refuses 20 of 10,000 records receives the others, in order") {
  const Broker broker;
  for (const std::string guarantee : {"at-least-once", "exactly-once"}) {
    INFO(guarantee);
    broker.tool({"create", guarantee, "set", guarantee, "cleanup.policy", "compact"});
    const Folder folder;
    const auto is_keyless = [](std::int64_t n) { return n % 490 == 77 && n < 9800; };
    const fs::path input = folder.write(
        "in", numbered_lines(0, 10'000, [&](std::int64_t n) { return is_keyless(n) ? "!" : ""; }));
    const std::string yaml =
        file_to_kafka(input, broker, "topic: " + guarantee, "guarantee: " + guarantee);
    const Strings with_state{"--state-dir", folder / "state"};
    CHECK(run_yaml(yaml, with_state).status == 1);

    const std::string rows = broker.tool({"dump", guarantee});
    CHECK(missing_and_repeated(rows, 10'000) == std::pair<std::int64_t, std::int64_t>(20, 0));
    CHECK(keeps_order_of_keys(rows));
    const std::vector<json> letters = dead_letters_in(folder / "state");
    CHECK(letters.size() == 20);
    for (const json& letter : letters) {
      CHECK_THAT(letter["values"].dump(), has("!"));
      CHECK_THAT(letter["error"].dump(), has("validate record"));
    }

    broker.tool({"set", guarantee, "cleanup.policy", "delete"});
    run_checked(command({"dead-letters", "t", "--replay", "--state-dir", folder / "state"}));
    CHECK(run_yaml(yaml, with_state).status == 0);
    CHECK(missing_and_repeated(broker.tool({"dump", guarantee}), 10'000) == each_once);
    CHECK(dead_letters_in(folder / "state").empty());
  }
}

TEST_CASE("more refusals than one commit marker holds stop nothing, and outlast a crash") {
  const Broker broker;
  broker.tool({"create", "commits", "set", "commits", "max.message.bytes", "70000"});
  const Daemon daemon;
  const Folder folder;
  const fs::path input = folder.write(
      "in", numbered_lines(0, 16'000, [](std::int64_t n) { return n % 2 == 0 ? "!" : ""; }));
  const fs::path yaml = folder.write(
      "t.yaml",
      chain("t", {"libobserved.so"},
            {fmt::format("id: in, className: file-lines, config: {{path: '{}', follow: true}}",
                         input.string()),
             "id: keyed", to_kafka(broker.address(), "topic: out, commitTopic: commits")},
            "guarantee: exactly-once"));
  // The topic is missing, so all rows stay in the state.
  daemon.submit(yaml);
  daemon.await("t", [](const json& now) { return figure_of(now, "acked") == 16'000; });
  await_trouble(daemon, "t", "Unknown topic");
  daemon.ask({"kill", "t", "--keep-state"});
  const fs::path state = daemon.state() / "topologies/t";
  fs::copy(state, folder / "before", fs::copy_options::recursive);
  broker.tool({"create", "out", "set", "out", "cleanup.policy", "compact"});
  const auto give_up_keyless = [&] {
    daemon.submit(yaml);
    daemon.await("t", [](const json& now) { return now["givenUp"] == 8000; });
    daemon.ask({"kill", "t", "--keep-state"});
  };
  give_up_keyless();

  // This state lacks the news, so only the marker tells which rows were refused.
  fs::remove_all(state);
  fs::rename(folder / "before", state);
  give_up_keyless();
  CHECK_THAT(daemon.log("t"), has("of which 0 are not in Kafka yet"));
  CHECK(missing_and_repeated(broker.tool({"dump", "out"}), 16'000) ==
        std::pair<std::int64_t, std::int64_t>(8000, 0));
}

TEST_CASE("a row from finish is given up only once, and is written again to another topic") {
  const Broker broker;
  broker.tool({"create", "first", "set", "first", "cleanup.policy", "compact", "create", "second"});
  const Folder folder;
  const fs::path input = folder.write("in", numbered_lines(0, 10));
  const fs::path state = folder / "state";
  const auto run = [&](const std::string& topic) {
    return run_yaml(
        chain("t", {"libobserved.so"},
              {fmt::format("id: in, className: file-lines, config: {{path: '{}'}}", input.string()),
               "id: keyed, config: {total: true}",
               fmt::format("id: out, className: kafka-sink, config: {{brokers: '{}', topic: {}}}",
                           broker.address(), topic)},
              "guarantee: exactly-once"),
        {"--state-dir", state});
  };
  CHECK(run("first").status == 1);
  CHECK(dead_letters_in(state).size() == 1);

  broker.tool({"set", "first", "cleanup.policy", "delete"});
  run_checked(command({"dead-letters", "t", "--replay", "--state-dir", state}));
  CHECK(run("first").status == 0);
  CHECK(dead_letters_in(state).empty());

  CHECK(run("second").status == 0);
  CHECK(lines_of(broker.tool({"dump", "first", "dump", "second"})).size() == 2);
}

TEST_CASE("records whose timestamps a topic refuses are found, and their neighbours arrive") {
  const Broker broker;
  const Daemon daemon;
  const Folder folder;
  // The numbers from 10^12 on have times in the future.
  broker.tool({"create",
               "in",
               "produce",
               "in",
               "0",
               "300",
               "set",
               "in",
               "message.timestamp.after.max.ms",
               "2000000000000",
               "produce",
               "in",
               "1000000000000",
               "1000000000002",
               "produce",
               "in",
               "300",
               "600",
               "create",
               "out"});
  daemon.submit(folder.write(
      "t.yaml", chain("t", {},
                      {from_kafka(broker.address()),
                       to_kafka(broker.address(), "topic: out, timestampField: timestamp")},
                      "guarantee: exactly-once")));
  await_caught_up(daemon, "t");
  const std::string rows = broker.tool({"dump", "out"});
  CHECK(missing_and_repeated(rows, 600) == each_once);
  CHECK(keeps_order_of_keys(rows));
  CHECK(eventually([&] {
    return count_of("Invalid timestamp", daemon.call({"dead-letters", "t", "--json"}).out) == 2;
  }));
}

TEST_CASE("only the topic's own limit on size makes a dead letter") {
  const Broker broker;
  for (const std::string guarantee : {"at-least-once", "exactly-once"}) {
    const std::string large = "large-" + guarantee;
    const std::string small = "small-" + guarantee;
    broker.tool({"create", large, "set", large, "max.message.bytes", "5000000", "create", small,
                 "set", small, "max.message.bytes", "4000"});
    const Folder folder;
    const fs::path input = folder.write("in", numbered_lines(0, 2000, [](std::int64_t n) {
                                          return std::string(n == 1000 ? 3'000'000 : 200, ' ');
                                        }));
    for (const std::string& topic : {large, small}) {
      INFO(topic);
      const Result result =
          run_yaml(file_to_kafka(input, broker, "topic: " + topic, "guarantee: " + guarantee),
                   {"--state-dir", folder / topic});
      const std::int64_t refused = topic == small ? 1 : 0;
      CHECK(result.status == refused);
      CHECK(std::ssize(dead_letters_in(folder / topic)) == refused);
      const std::string rows = broker.tool({"dump", topic});
      CHECK(missing_and_repeated(rows, 2000) == std::pair<std::int64_t, std::int64_t>(refused, 0));
      CHECK(keeps_order_of_keys(rows));
    }
  }
}

TEST_CASE("records that time out while their topic is missing arrive in the order of their keys") {
  const Broker broker;
  const Daemon daemon;
  const Folder folder;
  // Each of these is another name for a property that has a default of Bulkhead's, or rules one
  // out.
  daemon.submit(folder.write(
      "t.yaml", file_to_kafka(folder.write("in", numbered_lines(0, 20'000)), broker,
                              "topic: late, properties: {delivery.timeout.ms: 300, acks: 1}", "",
                              "{stride: 4}")));
  await_trouble(daemon, "t", "Unknown topic");
  broker.tool({"create", "late"});
  daemon.await("t", [](const json& now) { return now["state"] == "finished"; });
  const std::string rows = broker.tool({"dump", "late"});
  CHECK(missing_and_repeated(rows, 20'000).first == 0);
  // A record that has timed out on its way may be there twice.
  std::string first_copies;
  std::set<std::int64_t> seen;
  for (const std::string& row : lines_of(rows)) {
    if (seen.insert(std::stoll(row)).second) first_copies += row + '\n';
  }
  CHECK(keeps_order_of_keys(first_copies));
}

}  // namespace
}  // namespace bulkhead::test
