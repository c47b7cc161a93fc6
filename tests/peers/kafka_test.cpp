// The Kafka built-ins against Apache Kafka, with Kafka's own client at both ends.
#include <csignal>
#include <list>
#include <thread>

#include "tests/peers/kafka_jobs.hpp"
#include "tests/support/catch.hpp"

namespace bulkhead::test {
namespace {

/// Daemons with one token.
class Cluster {
 public:
  Cluster() { folder_.write("token", "shared"); }

  Daemon& add() { return nodes.emplace_back(Strings{"--token-file", folder_ / "token"}); }

  /// On the nodes from the `first` on.
  json ask(Strings arguments, int first = 0) const {
    arguments.insert(arguments.end(), {"--json", "--token-file", folder_ / "token"});
    for (auto node = std::next(nodes.begin(), first); node != nodes.end(); ++node)
      arguments.insert(arguments.end(), {"--host", node->host()});
    return json::parse(run_checked(command(arguments)));
  }

  void await(const std::function<bool(const json& statuses)>& condition) const {
    json now;
    const bool came_about = eventually([&] { return condition(now = ask({"status", "t"})); },
                                       std::chrono::seconds(200));
    INFO(now.dump(1));
    REQUIRE(came_about);
  }

  std::list<Daemon> nodes;

 private:
  Folder folder_;
};

double sum_of(const json& statuses, const std::string& name) {
  double sum = 0;
  for (const json& status : statuses) sum += figure_of(status, name);
  return sum;
}

bool all_have_worked(const json& statuses) {
  return std::all_of(statuses.begin(), statuses.end(),
                     [](const json& status) { return figure_of(status, "acked") > 0; });
}

TEST_CASE("three nodes share 500,000 records, and lose none to faults") {
  const bool has_faults = GENERATE(false, true);
  constexpr std::int64_t records = 500'000;
  Broker broker;
  broker.tool({"create", "in", "create", "out", "produce", "in", "0", std::to_string(records)});
  const Folder folder;
  const fs::path yaml = folder.write(
      "t.yaml", chain("t", {"libobserved.so"},
                      {from_kafka(broker.address()), "id: records, config: {stride: 8}",
                       to_kafka(broker.address())}));
  Cluster cluster;
  for (int i = 0; i < 3; ++i) cluster.add();
  cluster.ask({"submit", yaml});
  cluster.await(all_have_worked);
  if (has_faults) {
    cluster.nodes.pop_front();
    cluster.add();
    cluster.ask({"submit", yaml}, 2);
    cluster.await(all_have_worked);
    REQUIRE(sum_of(cluster.ask({"status", "t"}), "acked") < 0.9 * records);
    broker.stop(SIGKILL);
    broker.start();
  }
  cluster.await([](const json& now) {
    return sum_of(now, "partitions") == 6 && sum_of(now, "lag") == 0 && sum_of(now, "pending") == 0;
  });

  std::pair<std::int64_t, std::int64_t> audit;
  CHECK(eventually([&] {
    return (audit = missing_and_repeated(broker.tool({"dump", "out"}), records)).first == 0;
  }));
  fmt::print("{} faults: {} missing, {} duplicates\n", has_faults ? "with" : "without", audit.first,
             audit.second);
  if (!has_faults) CHECK(audit.second == 0);
}

TEST_CASE("keys, headers and times pass through, to the partitions that Kafka's client picks") {
  const Broker broker;
  const std::string original = broker.tool({"create", "in", "create", "out", "create", "bad",
                                            "produce", "in", "0", "1000", "dump", "in"});
  const Daemon daemon;
  const Folder folder;
  const std::string strategy =
      "topics: [in], properties: {partition.assignment.strategy: cooperative-sticky}";
  const std::string yaml = chain(
      "t", {"libobserved.so"},
      {from_kafka(broker.address(), strategy),
       to_kafka(broker.address(), "topic: out, headersField: headers, timestampField: timestamp")});
  daemon.submit(folder.write("t.yaml", yaml + fmt::format(R"(---
bolts:
  - {{id: records, config: {{refuse: 7}}}}
  - {{id: bad, className: kafka-sink, config: {{brokers: '{}', topic: bad, format: jsonl}}}}
streams: [{{from: in, to: records}}, {{from: in, to: bad, grouping: {{streamId: failed}}}}])",
                                                          broker.address())));
  daemon.await("t", [](const json& now) {
    return figure_of(now, "acked") == 1000 && figure_of(now, "lag") == 0;
  });
  CHECK_THAT(daemon.http("GET", "/metrics").second, has(R"(component="in",name="lag"} 0)"));
  Strings copied = sorted_lines(broker.tool({"dump", "out"}));
  // The refused record has had three tries.
  CHECK(copied.size() == 1002);
  copied.erase(std::unique(copied.begin(), copied.end()), copied.end());
  CHECK(copied == sorted_lines(original));
  CHECK_THAT(broker.tool({"dump", "bad"}), has(R"({"key":"k7","value":"7","topic":"in")") &&
                                               has(R"("headers":{"h":"h7"},"reason":)"));

  // A clean stop has committed all, so even a new start repeats nothing.
  daemon.ask({"restart", "t", "--fresh"});
  daemon.submit(folder.write(
      "late.yaml",
      chain("late", {}, {from_kafka(broker.address(), "topics: in, start: latest"), "id: log"})));
  daemon.await_log("late", "assigned");
  daemon.ask({"kill", "late"});
  broker.tool({"produce", "in", "1000", "1010"});
  daemon.submit(folder / "late.yaml");
  for (const char* name : {"t", "late"}) {
    daemon.await(name, [](const json& now) {
      return figure_of(now, "acked") > 0 && figure_of(now, "lag") == 0;
    });
    daemon.await(name, [](const json& now) { return figure_of(now, "acked") == 10; });
  }
}

TEST_CASE("on one node, exactly-once state stays exact through kills with Kafka as the source") {
  constexpr std::int64_t records = 100'000;
  const Broker broker;
  broker.tool({"create", "in", "produce", "in", "0", std::to_string(records)});
  const Daemon daemon;
  const Folder folder;
  daemon.submit(folder.write(
      "t.yaml", fmt::format(R"(name: t
guarantee: exactly-once
config: {{topology.checkpoint.interval.secs: 50ms}}
bundle: {{libraries: ['{}']}}
spouts: [{{{}}}]
bolts: [{{id: records, parallelism: 2, config: {{count: true, stride: 10}}}}, {{id: file-sink, config: {{path: out}}}}]
streams: [{{from: in, to: records, grouping: {{type: FIELDS, args: [key]}}}}, {{from: records, to: file-sink}}])",
                            plugin("libobserved.so").string(),
                            from_kafka(broker.address(),
                                       "topics: in, properties: {session.timeout.ms: 3000}"))));
  for (int kills = 0; kills < 4; ++kills) {
    kill(daemon.await("t",
                      [&](const json& now) {
                        return now["restarts"] == kills && now["state"] == "active" &&
                               figure_of(now, "acked") > 0;
                      })["pid"],
         SIGKILL);
    daemon.await("t", [&](const json& now) {
      return now["restarts"] == kills + 1 && figure_of(now, "acked") == 0;
    });
  }
  const auto rows = [&] { return read_file(daemon.state() / "data/t/out"); };
  REQUIRE(missing_and_repeated(rows(), records).first > 0);
  daemon.await("t", [](const json& now) {
    return figure_of(now, "partitions") == 6 && figure_of(now, "lag") == 0;
  });
  const auto [missing, repeated] = missing_and_repeated(rows(), records);
  CHECK(missing == 0);
  CHECK(repeated == 0);
  CHECK(std::ranges::all_of(lines_of(rows()), [](const std::string& row) {
    return row.ends_with(fmt::format("\t{}", std::stoll(row) / 100 + 1));
  }));
}

TEST_CASE("offsets in a checkpoint do not count in another cluster's topic of that name") {
  const Daemon daemon;
  const Folder folder;
  for (const int records : {600, 1000}) {
    const Broker broker;
    broker.tool({"create", "in", "produce", "in", "0", std::to_string(records)});
    daemon.submit(folder.write(
        "t.yaml", chain("t", {"libobserved.so"}, {from_kafka(broker.address()), "id: records"})));
    const json done = daemon.await("t", [](const json& now) {
      return figure_of(now, "partitions") == 6 && figure_of(now, "lag") == 0;
    });
    CHECK(figure_of(done, "acked") == records);
    daemon.ask({"kill", "t", "--keep-state"});
  }
}

TEST_CASE("a stalled bolt holds offsets back, and its consumer stays in the group") {
  const Broker broker;
  broker.tool({"create", "in", "produce", "in", "0", "50000"});
  const Daemon daemon;
  const Folder folder;
  daemon.submit(folder.write(
      "t.yaml",
      chain("t", {"libobserved.so"},
            {from_kafka(
                 broker.address(),
                 "topics: in, properties: {session.timeout.ms: 3000, max.poll.interval.ms: 3000}"),
             "id: records, config: {wait: '" + folder.write("wait", "").string() + "'}"})));
  daemon.await("t", [](const json& now) { return figure_of(now, "lag") == 50'000; });
  std::this_thread::sleep_for(std::chrono::seconds(7));
  CHECK(figure_of(daemon.status("t"), "lag") == 50'000);
  fs::remove(folder / "wait");
  const json done = daemon.await("t", [](const json& now) { return figure_of(now, "lag") == 0; });
  CHECK(done["components"][1]["executed"] == 50'000);
  CHECK(count_of("assigned", daemon.log("t")) == 1);
}

TEST_CASE(
    "records pass over TLS with keys from secrets, and an unknown authority shows in the status") {
  const Broker broker;
  broker.tool({"create", "in", "create", "out", "produce", "in", "0", "10"});
  const Daemon daemon({"--secrets-dir", broker.certificates().path()});
  const Folder folder;
  const auto trusting = [&](const std::string& authority) {
    const std::string tls =
        "properties: {security.protocol: ssl, ssl.ca.pem: '${SECRET-" + authority +
        "}', ssl.certificate.pem: '${SECRET-deployer.pem}', ssl.key.pem: '${SECRET-deployer.key}'}";
    return folder.write("t.yaml", chain("t", {},
                                        {from_kafka(broker.tls_address(), "topics: in, " + tls),
                                         to_kafka(broker.tls_address(), "topic: out, " + tls)}));
  };
  daemon.submit(trusting("stranger.pem"));
  daemon.await("t", [](const json& now) {
    return count_of("certificate verify failed", now["trouble"].dump()) > 0;
  });
  daemon.submit(trusting("ca.pem"), {"--replace"});
  daemon.await("t", [](const json& now) { return figure_of(now, "acked") == 10; });
  CHECK(lines_of(broker.tool({"dump", "out"})).size() == 10);
}

TEST_CASE("SCRAM works with a new librdkafka, and one that is too old for it is named") {
  const Broker broker;
  broker.tool({"create", "in", "create", "out", "produce", "in", "0", "10"});
  const Folder folder;
  const auto logging_in = [&](const std::string& password) {
    const std::string login =
        "properties: {security.protocol: sasl_plaintext, sasl.mechanism: SCRAM-SHA-256, "
        "sasl.username: app, sasl.password: " +
        password + "}";
    return folder.write("t.yaml", chain("t", {},
                                        {from_kafka(broker.sasl_address(), "topics: in, " + login),
                                         to_kafka(broker.sasl_address(), "topic: out, " + login)},
                                        "guarantee: exactly-once"));
  };
  const fs::path newer = source_dir() / "build/servers/librdkafka/lib";
  const Daemon daemon({}, {"env", "LD_LIBRARY_PATH=" + newer.string()});
  daemon.submit(logging_in("guess"));
  CHECK_THAT(await_trouble(daemon, "t", "invalid credentials").dump(), !has("before 2.6.1"));
  daemon.submit(logging_in("open-sesame"), {"--replace"});
  await_caught_up(daemon, "t");
  CHECK(missing_and_repeated(broker.tool({"dump", "out"}), 10) == each_once);
  daemon.ask({"kill", "t"});

  // This one has the librdkafka that it was built with, which may be old or new.
  const Daemon plain;
  plain.submit(logging_in("open-sesame"));
  plain.await("t", [](const json& now) {
    return figure_of(now, "partitions") == 6 ||
           count_of("before 2.6.1 that cannot log in", now["trouble"].dump()) > 0;
  });
}

TEST_CASE("check refuses wrong properties, and connects to nothing") {
  const Folder folder;
  const std::string nowhere = fmt::format("127.0.0.1:{}", free_port());
  const auto check = [&](const std::string& spout, const std::string& sink,
                         const std::string& more = {}) {
    const Strings components{from_kafka(nowhere, "topics: in, " + spout),
                             to_kafka(nowhere, "topic: out, properties: {" + sink + "}")};
    return bulkhead({"check", folder.write("t.yaml", chain("t", {}, components, more))});
  };
  const Result sound = check("properties: {sasl.password: '${SECRET-kafka}', client.rack: a}",
                             "acks: 1, queue.buffering.max.ms: 20");
  INFO(sound.err);
  CHECK(sound.status == 0);
  CHECK_THAT(sound.err, !has("refused"));
  for (const auto& [result, cause] : std::vector<std::pair<Result, std::string>>{
           {check("properties: {sesion.timeout.ms: 1}", ""), "\"sesion.timeout.ms\""},
           {check("properties: {sasl.pasword: '${SECRET-kafka}'}", ""), "\"sasl.pasword\""},
           {check("properties: {auto.offset.reset: latest}", ""), "set `start` instead"},
           {check("start: soon", ""), "start: expected earliest, latest or a time"},
           {check("start: latest", "compression.type: rar"), "Invalid value \"rar\""},
           {check("start: latest", "enable.idempotence: true, acks: 1"), "`acks` must be"},
           {check("start: latest", "transactional.id: a"), "needs `guarantee: exactly-once`"},
           {check("start: latest", "request.required.acks: 1", "guarantee: exactly-once"),
            "acks"}}) {
    CHECK(result.status != 0);
    CHECK_THAT(result.err, has(cause));
  }
}

TEST_CASE("a wrong address, a missing topic and a wrong password each show in the status") {
  const Broker broker;
  broker.tool({"create", "in", "produce", "in", "0", "10"});
  const Daemon daemon;
  const Folder folder;
  const auto submit = [&](const std::string& name, const std::string& spout,
                          const std::string& bolt) {
    return daemon.call({"submit", folder.write("t.yaml", chain(name, {}, {spout, bolt}))});
  };
  const auto login = [&](const std::string& password) {
    return from_kafka(broker.sasl_address(),
                      "topics: in, properties: {security.protocol: sasl_plaintext, sasl.mechanism: "
                      "PLAIN, sasl.username: app, sasl.password: " +
                          password + "}");
  };
  const std::string nowhere = fmt::format("127.0.0.1:{}", free_port());
  submit("address", from_kafka(nowhere), "id: log");
  submit("topic", from_kafka(broker.address(), "topics: absent"), "id: log");
  submit("password", login("guess"), "id: log");
  submit("sink-address", from_kafka(broker.address()), to_kafka(nowhere));
  submit("sink-topic", login("open-sesame"),
         to_kafka(broker.address(),
                  "topic: later, headersField: headers, properties: "
                  "{topic.metadata.propagation.max.ms: 100}"));
  for (const auto& [name, cause] : std::map<std::string, std::string>{
           {"address", "Connection refused"},
           {"topic", "topic \\\"absent\\\": Broker: Unknown topic"},
           {"password", "Invalid username or password"},
           {"sink-address", nowhere},
           {"sink-topic", "topic \\\"later\\\": Broker: Unknown topic"}}) {
    const std::string wanted = cause;
    CHECK(daemon.await(name, [&](const json& now) {
      return count_of(wanted, now["trouble"].dump()) > 0;
    })["restarts"] == 0);
  }
  broker.tool({"create", "later"});
  daemon.await("sink-topic", [](const json& now) {
    return now["trouble"].is_null() && figure_of(now, "acked") == 10;
  });
  daemon.ask({"kill", "address"});
  CHECK_THAT(daemon.log("address"), !has("did not stop in time"));

  CHECK_THAT(
      submit("u", from_kafka(nowhere, "topics: in, properties: {sesion.timeout.ms: 1}"), "id: log")
          .err,
      has("No such configuration property"));
  CHECK_THAT(
      submit("u", from_kafka(nowhere, "topics: in, properties: {transactional.id: a}"), "id: log")
          .err,
      has("transactional.id is not supported"));
  CHECK_THAT(submit("u", from_kafka(nowhere, "topics: in, properties: {enable.auto.commit: true}"),
                    "id: log")
                 .err,
             has("needs enable.auto.commit to be false"));
}

}  // namespace
}  // namespace bulkhead::test
