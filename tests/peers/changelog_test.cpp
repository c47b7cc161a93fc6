// Operating a topology with a changelog, and what happens to one without.
#include "tests/peers/changelog_jobs.hpp"

namespace bulkhead::test {
namespace {

json await_failed(const ClusterNode& node) {
  return node.daemon.await("t", [](const json& now) { return now["state"] == "failed"; });
}

TEST_CASE("keyed state without a changelog stops when another node is in its group") {
  const Broker broker;
  broker.tool({"create", "in", "create", "out"});
  const std::string job = counting_job(broker, "name: t\nguarantee: exactly-once\n");
  const ClusterNode first(job);
  Counts counts(broker);
  counts.send(0, 100);
  await_caught_up(first.daemon, "t");
  const ClusterNode second(job);
  await_trouble(second.daemon, "t", "has another member");
  counts.send(0, 100);
  for (const ClusterNode* node : {&first, &second}) {
    CHECK_THAT(await_failed(*node)["reason"], has("consumer group \"t.in\" has another member") &&
                                                  has("bolt \"count\" has keyed state") &&
                                                  has("changelog: kafka"));
  }
  CHECK(figure_of(second.status(), "emitted") == 0);
  CHECK(counts.client.read("out").size() == 100);

  for (const ClusterNode* node : {&first, &second})
    node->daemon.submit(node->folder / "t.yaml", {"--replace", "--per-node-state"});
  for (const ClusterNode* node : {&first, &second}) await_caught_up(node->daemon, "t", 3);
  CHECK_THAT(first.try_submit(counting_job(broker)).err, has("cannot be moved into a changelog"));
}

TEST_CASE("keyed state does not start empty behind the group's offsets, unless it is told to") {
  const Broker broker;
  broker.tool({"create", "in", "create", "out"});
  const ClusterNode node(counting_job(broker, "name: t\nguarantee: exactly-once\n"));
  const Daemon& daemon = node.daemon;
  Counts counts(broker);
  const auto written = [&] { return counts.client.read("out").size(); };
  const auto lose_state = [&] {
    daemon.ask({"kill", "t"});
    counts.send(0, 100);
    daemon.submit(node.folder / "t.yaml");
    // Its own first checkpoint must not make the empty state look like one to go on from.
    daemon.await("t", [](const json& now) { return now["restarts"] >= 2; });
    CHECK_THAT(node.log(),
               has("the topology has no state, but its consumer group has already read"));
  };
  counts.send(0, 100);
  await_caught_up(daemon, "t");
  daemon.ask({"restart", "t"});

  lose_state();
  CHECK(written() == 100);
  daemon.ask({"trash", "restore", "t"});
  REQUIRE(eventually([&] { return written() == 200; }));
  CHECK(std::ranges::count_if(counts.client.read("out"), [](const auto& record) {
          return record.value.value_or("").starts_with(record.key + "\t2\t");
        }) == 100);
  await_caught_up(daemon, "t");

  lose_state();
  daemon.ask({"restart", "t", "--fresh"});
  REQUIRE(eventually([&] { return written() == 300; }));
  CHECK_THAT(node.log(), has("the state lacks the records before that"));
  await_caught_up(daemon, "t");

  lose_state();
  daemon.ask({"seek", "t", "in", "--to", "earliest"});
  CHECK(eventually([&] { return written() == 300 + counts.sent(); }));
}

TEST_CASE("keyed state may start empty where `start` has put the group, until that has read on") {
  const Broker broker;
  broker.tool({"create", "in", "create", "out"});
  Counts counts(broker);
  counts.send(0, 100);
  const ClusterNode node(counting_job(broker, "name: t\nguarantee: exactly-once\n", "{}",
                                      "topics: in, start: latest"));
  const auto lose_state = [&] {
    await_caught_up(node.daemon, "t");
    node.daemon.ask({"kill", "t"});
    node.daemon.submit(node.folder / "t.yaml");
  };
  const auto is_refused = [&] { return node.log().find("has already read") != std::string::npos; };
  // As after a crash before the checkpoint that follows the group's first offsets.
  lose_state();
  counts.send(0, 50);
  REQUIRE(eventually([&] { return is_refused() || counts.client.read("out").size() == 50; }));
  REQUIRE_FALSE(is_refused());

  lose_state();
  CHECK(eventually(is_refused));
}

TEST_CASE("with a changelog, a source topic that was recreated is read from its beginning") {
  const Broker broker(quick_broker);
  broker.tool({"create", "in", "create", "out"});
  const std::string job = counting_job(broker);
  const ClusterNode node(job);
  Counts counts(broker);
  counts.send(0, 100);
  counts.audit();
  // The new topic is first longer than the old one, and then shorter.
  for (const int keys : {300, 50}) {
    node.daemon.ask({"kill", "t"});
    broker.tool({"delete", "in", "create", "in"});
    // A producer cannot go on with its sequence numbers in a new topic.
    counts.client = TopicClient(broker.address());
    counts.send(0, keys);
    counts.client.flush();
    node.submit(job);
    counts.audit();
  }
  CHECK_THAT(node.log(), has("in/0 is read from its beginning"));
}

TEST_CASE("with a changelog, a topic that may have been recreated is neither skipped nor reread") {
  const Broker broker(quick_broker);
  broker.tool({"create", "in", "create", "out"});
  const TopicClient client(broker.address());
  client.send("in", 0, "before the start", "add");
  client.flush();
  const std::string job =
      counting_job(broker, changelog_header(), "{}", "topics: in, start: latest");
  const ClusterNode node(job);
  node.daemon.await("t",
                    [](const json& now) { return now["changelog"]["partitions"][0]["lag"] == 0; });
  node.daemon.ask({"kill", "t"});
  broker.tool({"forget", "t"});
  CHECK_THAT(node.try_submit(job).err,
             has("in/0, and nothing shows") && has("set the group's offset to 1"));
  broker.tool({"reset", "t", "in", "1", ""});
  node.submit(job);
  client.send("in", 0, "after", "add");
  REQUIRE(eventually([&] { return !client.read("out").empty(); }));
  CHECK(client.read("out").front().key == "after");
}

TEST_CASE("keyed state does not go on from the offsets of a job that has moved away") {
  const Broker broker;
  broker.tool({"create", "in", "create", "out"});
  const ClusterNode old(counting_job(broker, "name: t\nguarantee: exactly-once\n"));
  Counts counts(broker);
  counts.send(0, 100);
  await_caught_up(old.daemon, "t");
  old.daemon.ask({"savepoint", "t", "-o", old.folder / "savepoint"});
  old.daemon.ask({"kill", "t"});
  const Daemon other;
  other.submit(old.folder / "t.yaml", {"--from-savepoint", old.folder / "savepoint"});
  counts.send(0, 100);
  REQUIRE(eventually([&] { return counts.client.read("out").size() == 200; }));
  other.ask({"kill", "t"});

  counts.send(0, 100);
  std::ignore = old.daemon.call({"trash", "restore", "t"});
  old.daemon.await_log("t", "the job has since run with other state");
  CHECK(counts.client.read("out").size() == 200);
}

TEST_CASE("a rolling upgrade keeps the state, and status shows who has each partition") {
  const Broker broker(quick_broker);
  broker.tool({"create", "in", "create", "out"});
  const Folder folder;
  const std::array<Daemon, 3> nodes;
  json hosts = json::array();
  for (const Daemon& node : nodes)
    hosts.push_back({{"host", node.host()}, {"tokenFile", node.state() / "token"}});
  folder.write("bulkhead/targets.yaml", json{{"all", {{"hosts", hosts}}}}.dump());
  const auto on_all = [&](Strings arguments) {
    arguments.insert(arguments.end(), {"--target", "all"});
    return bulkhead(arguments, {.environment = {"XDG_CONFIG_HOME=" + folder.path().string()}});
  };
  const auto submit = [&](const std::string& yaml) {
    return on_all({"submit", folder.write("t.yaml", yaml), "--replace"});
  };
  REQUIRE(submit(counting_job(broker)).err.empty());
  Counts counts(broker);
  counts.keep_sending(200);
  nodes[0].await("t", [](const json& now) { return now["components"][1]["stateKeys"] > 10; });
  CHECK(submit(counting_job(broker, changelog_header("disk"), "{version: 2}")).status == 0);

  // Versions that the state does not fit are undone.
  CHECK_THAT(submit(counting_job(broker, changelog_header(), "{retyped: true}")).err,
             has("state \"count\" of \"count\" would be lost"));
  std::string regrouped = counting_job(broker);
  regrouped.replace(regrouped.find("[key]"), 5, "[value]");
  CHECK_THAT(submit(regrouped).err, has("it is keyed by [key], and the component now by [value]"));
  CHECK_THAT(submit(counting_job(broker, "name: t\nstate: {perNode: true}\n")).err,
             has("the topology's state is in a changelog"));
  CHECK_THAT(submit(counting_job(broker, changelog_header(), "{}", "topics: in, group: other")).err,
             has("the topology's state belongs to the group \"t\""));
  CHECK_THAT(nodes[0].call({"restart", "t", "--fresh"}).err, has("one node cannot drop it"));
  CHECK_THAT(nodes[0].call({"seek", "t", "in", "--to", "earliest"}).err,
             has("cannot move its positions"));
  CHECK_THAT(nodes[0].call({"savepoint", "t", "-o", folder / "saved"}).err,
             has("no single node has all of it"));
  counts.audit();

  for (const Daemon& node : nodes) {
    node.await("t", [](const json& now) {
      const json& partitions = now["changelog"]["partitions"];
      return partitions.size() == 2 && partitions[0]["lag"] == 0 && partitions[1]["lag"] == 0;
    });
  }
  const std::string shown = on_all({"status", "t"}).out;
  CHECK_THAT(shown, has("t-changelog") && has("t-in-count-repartition"));
  const std::string table = shown.substr(shown.find("PARTITION"));
  for (const Daemon& node : nodes) CHECK(count_of(node.host(), table) == 2);
  CHECK(count_of("running", table) == 6);
}

TEST_CASE("internal topics are checked and trimmed, and the changelog's positions win") {
  const Broker broker(quick_broker);
  broker.tool({"create", "in", "create", "out"});
  const std::string job = counting_job(broker);
  const ClusterNode node(job);
  const auto stop = [&] { node.daemon.ask({"kill", "t"}); };
  Counts counts(broker);
  counts.send(0, 100);
  counts.audit();
  CHECK(eventually([&] { return counts.client.first_offset("t-in-count-repartition", 0) > 0; }));

  {
    const TopicClient undecided(broker.address(), "undecided");
    undecided.send("in", 0, "never", "add");
    undecided.flush();
    await_trouble(node.daemon, "t", "in/0 is stalled");
  }
  // A new producer of that id aborts the transaction.
  const TopicClient successor(broker.address(), "undecided");

  broker.tool({"grow", "in", "8"});
  node.daemon.await_log("t", "had 6 partitions and now has 8");
  counts.partitions = 8;
  counts.send(0, 100);
  counts.audit();

  stop();
  broker.tool({"forget", "t", "reset", "t", "in", "0", "", "set", "t-changelog", "cleanup.policy",
               "delete"});
  CHECK_THAT(node.try_submit(job).err, has("topic \"t-changelog\" has cleanup.policy=delete"));
  broker.tool({"set", "t-changelog", "cleanup.policy", "compact", "set", "t-in-count-repartition",
               "retention.ms", "60000"});
  CHECK_THAT(node.try_submit(job).err, has("has retention.ms=60000"));
  broker.tool({"set", "t-in-count-repartition", "retention.ms", "-1"});
  node.submit(job);
  counts.send(0, 100);
  counts.audit();
  CHECK_THAT(node.log(), has("offset of in/0 has been reset") && has("offset of in/1 has expired"));

  stop();
  broker.tool({"grow", "t-in-count-repartition", "7"});
  CHECK_THAT(node.try_submit(job).err, has("has 7 partitions and \"t-changelog\" has 6"));
  broker.tool({"delete", "t-changelog"});
  CHECK_THAT(node.try_submit(job).err, has("topic \"t-changelog\" is missing"));
  broker.tool({"delete", "t-in-count-repartition"});
  CHECK_THAT(node.try_submit(job).err, has("is empty although the group has committed"));
}

TEST_CASE("an entry that expires gets a tombstone, and a bad record is a dead letter") {
  const Broker broker(quick_broker);
  broker.tool({"create", "in", "create", "out", "set", "out", "max.message.bytes", "2000"});
  const TopicClient client(broker.address());
  const auto live_entries = [&](const std::string& group) {
    std::map<std::string, bool> has_value;
    for (const auto& [key, value] : client.read(group + "-changelog")) {
      if (count_of("short-lived", key) > 0) has_value[key] = value.has_value();
    }
    return has_value.size() < 50
               ? -1
               : std::ranges::count_if(has_value, [](auto& it) { return it.second; });
  };
  for (int key = 0; key < 50; ++key)
    client.send("in", key % 6, fmt::format("short-lived-{}", key), "add");
  ClusterNodes nodes;
  for (const std::string backend : {"memory", "disk"}) {
    nodes.clear();
    nodes.emplace_back(counting_job(broker, changelog_header(backend), "{ttl: 1500ms}",
                                    "topics: in, group: " + backend));
    CHECK(eventually([&] { return live_entries(backend) == 0; }));
  }

  const Daemon& daemon = nodes.front().daemon;
  client.send("in", 0, "a", "fail");
  client.send("in", 0, "b", "huge");
  client.send("in", 0, std::string(3000, 'c'), "add");
  const auto has_given_up = [&] {
    for (int key = 0; key < 30; ++key) client.send("in", 0, std::to_string(key), "add");
    return daemon.status("t")["deadLetters"] == 3;
  };
  REQUIRE(eventually(has_given_up));
  CHECK_THAT(daemon.call({"dead-letters", "t", "--json"}).out,
             has("as asked") && has("a changelog takes at most 8000000") &&
                 has("over its max.message.bytes"));
  CHECK_THAT(daemon.call({"dead-letters", "t", "--replay"}).err, has("cannot be replayed"));

  std::vector<TopicClient::Record> letters;
  REQUIRE(eventually([&] {
    letters = client.read("disk-dead-letters", 1);
    return letters.size() >= 3;
  }));
  std::multiset<std::string> keys;
  for (const auto& letter : letters)
    keys.insert(json::parse(letter.value.value_or(""))["values"][0]);
  CHECK(keys == std::multiset<std::string>{"a", "b", std::string(3000, 'c')});
}

}  // namespace
}  // namespace bulkhead::test
