// The built-ins aggregate and join, fed with JSON lines from files.
#include <csignal>
#include <fstream>

#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

namespace bulkhead::test::aggregate_and_join_test {
namespace {

/// The files "a" and "b" feed the bolt "it", whose streams go to the files "out" and "late".
class Job {
 public:
  Job() {
    folder.write("a", "");
    folder.write("b", "");
  }

  /// Each row is JSON for [k, v, at].
  void append(const std::string& file, const Strings& rows) const {
    std::string text;
    for (const std::string& row : rows) text += '[' + row + "]\n";
    std::ofstream(folder / file, std::ios::app) << text;
  }

  /// The input "b" calls its key "j", and has its fields in another order.
  [[nodiscard]] fs::path write(const std::string& bolt) const {
    json topology{{"name", "t"}, {"guarantee", "exactly-once"}};
    std::string bolts = fmt::format("bolts:\n  - {{id: it, {}}}\n", bolt);
    for (const std::string& input : inputs) {
      const std::string key = input == "a" ? "k" : "j";
      const std::string key_field = key + ": {path: '0', type: 'any?'}";
      const std::string others =
          "v: {path: '1', type: " + value_type + "}, at: {path: '2', type: timestamp}";
      bolts += fmt::format(
          "  - {{id: {}, className: json-decode, config: {{fields: {{{}, {}}}}}, "
          "eventTime: {{field: at, lag: {}}}}}\n",
          input, input == "a" ? key_field : others, input == "a" ? others : key_field, lag);
      topology["spouts"].push_back({{"id", input + "-lines"},
                                    {"className", "file-lines"},
                                    {"config", {{"path", folder / input}, {"follow", follows}}}});
      topology["streams"].push_back({{"from", input + "-lines"}, {"to", input}});
      topology["streams"].push_back(
          {{"from", input}, {"to", "it"}, {"grouping", {{"type", grouping}, {"args", key}}}});
    }
    for (const std::string& sink : sinks) {
      bolts +=
          fmt::format("  - {{id: {}, className: file-sink, config: {{path: '{}', format: {}}}}}\n",
                      sink, (folder / sink).string(), sink == "out" ? "tsv" : "jsonl");
      const std::string stream = sink == "out" ? "default" : sink;
      topology["streams"].push_back(
          {{"from", "it"}, {"to", sink}, {"grouping", {{"streamId", stream}}}});
    }
    return folder.write("t.yaml", topology.dump() + "\n---\n" + bolts);
  }

  /// Returns the rows.
  [[nodiscard]] Strings run(const std::string& bolt) const {
    run_checked(command({"run", write(bolt)}));
    return rows("out");
  }

  /// Sorted, with spaces between the fields.
  [[nodiscard]] Strings rows(const std::string& file) const {
    std::string text = read_file(folder / file);
    std::ranges::replace(text, '\t', ' ');
    return sorted_lines(text);
  }
  [[nodiscard]] Strings await(const std::string& file, std::size_t count) const {
    eventually([&] { return rows(file).size() >= count; });
    return rows(file);
  }

  Folder folder;
  Strings inputs{"a"};
  Strings sinks{"out", "late"};
  std::string grouping = "FIELDS";
  std::string value_type = "any?";
  std::string lag = "1h";
  bool follows = false;
};

std::string aggregate(const std::string& window, const std::string& compute,
                      const std::string& more = {}) {
  return fmt::format("className: aggregate, config: {{window: {{{}}}, compute: {{{}}}{}}}", window,
                     compute, more);
}

std::string join(const std::string& more) {
  return "className: join, config: {left: a, right: b, " + more + '}';
}

TEST_CASE("aggregate emits tumbling, hopping and session windows for each key") {
  const auto [window, expected] = GENERATE(table<std::string, Strings>(
      {{"tumbling: 1s",
        {"x -1000 0 1", "x 0 1000 2", "x 1000 2000 4", "y 0 1000 16", "y 3000 4000 8"}},
       {"hopping: 2s, every: 1s",
        {"x -1000 1000 3", "x -2000 0 1", "x 0 2000 6", "x 1000 3000 4", "y -1000 1000 16",
         "y 0 2000 16", "y 2000 4000 8", "y 3000 5000 8"}},
       {"session: 1s", {"x -1 2000 7", "y 3000 4000 8", "y 500 1500 16"}}}));
  const Job job;
  job.append("a",
             {R"("x",4,1000)", R"("y",8,3000)", R"("x",1,-1)", R"("y",16,500)", R"("x",2,999)"});
  CHECK(job.run("parallelism: 3, " + aggregate(window, "total: sum(v)")) == expected);
}

TEST_CASE("aggregate passes over nulls, and its functions give the same when parts are merged") {
  const Job job;
  job.append("a", {R"("ints",7,0)", R"("ints",null,2000)", R"("ints",-2,1000)",
                   R"("mixed",9007199254740993,0)", R"("mixed",9007199254740992.0,2000)",
                   R"("mixed",-0.5,1000)", R"("none",null,0)", R"("none",null,2000)", "null,1.5,0",
                   "null,2,2000"});
  const std::string window = GENERATE("tumbling: 3s", "session: 1s", "hopping: 3s, every: 500ms");
  Strings rows = job.run(aggregate(window,
                                   "n: count, values: count(v), sum: sum(v), low: min(v), "
                                   "high: max(v), mean: mean(v), all: COUNT(*)"));
  std::erase_if(rows, [](const std::string& row) { return count_of(" 0 3000 ", row) == 0; });
  Strings expected{"\\N 0 3000 2 2 3.5 1.5 2 1.75 2", "ints 0 3000 3 2 5 -2 7 2.5 3",
                   "mixed 0 3000 3 3 18014398509481984 -0.5 9007199254740993 6004799503160661 3",
                   R"(none 0 3000 2 0 \N \N \N \N 2)"};
  // Those keys have a gap of two seconds.
  if (window.starts_with("session")) expected = {expected[1], expected[2]};
  CHECK(rows == expected);
}

TEST_CASE("aggregate takes the least and greatest string, and GLOBAL gives no key field") {
  Job job;
  job.grouping = "GLOBAL";
  job.inputs = {"a", "b"};
  const std::string last = "é" + std::string(100, 'z');
  job.append("a", {R"(1,"pear",0)", "2,\"" + last + "\",1000", R"(3,"apple",9000)"});
  job.append("b", {R"(4,"Zebra",5000)", "5,null,3000"});
  const Strings rows =
      job.run(aggregate("hopping: 10s, every: 1s", "b: max(v), a: min(v), n: count"));
  CHECK(rows.size() == 19);
  CHECK(std::ranges::count(rows, "0 10000 " + last + " Zebra 5") == 1);
  CHECK(std::ranges::count(rows, "2000 12000 apple Zebra 3") == 1);
}

TEST_CASE("an integer sum is exact past 64 bits, and one that ends there is reported") {
  const Job job;
  const std::string most = "9223372036854775807";
  job.append("a", {"1," + most + ",0", "1," + most + ",1", "1,-" + most + ",2", "1,-1,3",
                   "2,-" + most + ",0", "2,-" + most + ",1"});
  const Result result =
      bulkhead({"run", job.write(aggregate("tumbling: 1s", "total: sum(v), mean: mean(v)"))});
  CHECK(job.rows("out") == Strings{"1 0 1000 9223372036854775806 2305843009213693952",
                                   "2 0 1000 \\N -9223372036854775808"});
  CHECK(result.status == 1);
  CHECK_THAT(result.err, has(R"(total: sum(v) for the key {"k":2} from 0 to 1000, )"
                             "which is -18446744073709551614"));
}

TEST_CASE("a value that a function does not take fails its tuple, and changes no window") {
  const Job job;
  job.append("a", {"1,5,0", R"(1,"six",1)", "1,7,2"});
  const Result result =
      bulkhead({"run", job.write(aggregate("tumbling: 1s", "n: count, total: sum(v)")),
                "--state-dir", job.folder / "state"});
  CHECK(job.rows("out") == Strings{"1 0 1000 2 12"});
  CHECK(result.status == 1);
  CHECK_THAT(result.err, has("total: sum(v) cannot take a value of type string"));
}

TEST_CASE("a window fires again within its lateness, and later tuples go to the stream late") {
  Job job;
  job.inputs = {"a", "b"};
  job.follows = true;
  job.lag = "0";
  const Daemon daemon;
  daemon.submit(job.write(aggregate("tumbling: 1s", "total: sum(v)", ", allowedLateness: 5s")));
  job.append("a", {"1,1,500", "2,0,2000"});
  job.append("b", {"2,0,2000"});
  CHECK(job.await("out", 1) == Strings{"1 0 1000 1"});
  job.append("b", {"1,2,600"});
  CHECK(job.await("out", 2) == Strings{"1 0 1000 1", "1 0 1000 3"});
  job.append("a", {"3,0,9000"});
  job.append("b", {"3,0,9000"});
  CHECK(job.await("out", 3).back() == "2 2000 3000 0");
  job.append("a", {"1,4,700"});
  job.append("b", {"1,8,800"});
  CHECK(job.await("late", 2) ==
        Strings{R"({"k":1,"v":4,"at":700,"j":null})", R"({"k":null,"v":8,"at":800,"j":1})"});
  CHECK(job.rows("out").size() == 3);
}

TEST_CASE("open windows outlast a kill and a rebalance, and another compute or window is refused") {
  Job job;
  job.follows = true;
  job.lag = "0";
  Daemon daemon;
  const std::string window = "tumbling: 1m";
  daemon.submit(job.write(aggregate(window, "total: sum(v), low: min(v)")));
  job.append("a", {"0,0,0", "1,5,60000", "2,6,60000", "3,7,60000"});
  CHECK(job.await("out", 1).size() == 1);
  daemon.ask({"rebalance", "t", "-e", "it=3"});
  daemon.restart(SIGKILL);
  daemon.await("t", [](const json& now) { return now["state"] == "active"; });
  for (const char* compute : {"total: sum(v), low: max(v)", "low: min(v), total: sum(v)",
                              "total: sum(at), low: min(v)", "total: sum(v)"}) {
    const Result refused =
        daemon.call({"submit", job.write(aggregate(window, compute)), "--replace"});
    CHECK(refused.status != 0);
    CHECK_THAT(refused.err, has("{total: sum(v), low: min(v)}") && has("--drop-state"));
  }
  const fs::path longer = job.write(aggregate("tumbling: 2m", "total: sum(v), low: min(v)"));
  CHECK_THAT(daemon.call({"submit", longer, "--replace"}).err, has("--drop-state"));
  job.append("a", {"1,1,61000", "2,9,61000", "0,0,120000"});
  CHECK(job.await("out", 4) == Strings{"0 0 60000 0 0", "1 60000 120000 6 1", "2 60000 120000 15 6",
                                       "3 60000 120000 7 7"});
}

TEST_CASE("aggregate's results can be rolled up, and a row without a time is refused before them") {
  const std::string yaml = R"(name: t
spouts: [{id: in, className: file-lines, config: {path: '-'}}]
bolts:
  - {id: json, className: json-decode, config: {fields: {k: any, at: timestamp?}}, eventTime: {field: at}}
  - {id: seconds, className: aggregate, parallelism: 2, config: {window: {tumbling: 1s}, compute: {n: count}}}
  - {id: minutes, className: aggregate, config: {window: {tumbling: 1m}, compute: {n: sum(n), peak: max(n)}}}
  - {id: out, className: file-sink, config: {path: '-'}}
streams:
  - {from: in, to: json}
  - {from: json, to: seconds, grouping: {type: FIELDS, args: k}}
  - {from: seconds, to: minutes, grouping: {type: GLOBAL}}
  - {from: minutes, to: out}
)";
  std::string input = "{\"k\":0}\n";
  for (int i = 0; i < 1200; ++i) input += fmt::format("{{\"k\":{},\"at\":{}}}\n", i % 3, i * 100);
  const Result result = run_yaml(yaml, {}, {input});
  CHECK(result.out == "0\t60000\t600\t4\n60000\t120000\t600\t4\n");
  CHECK(result.status == 1);
  CHECK(count_of("dropped record stdin:1", result.err) == 1);
}

TEST_CASE("a dead letter of json-decode that is replayed in time counts in its window") {
  Job job;
  job.follows = true;
  job.lag = "0";
  job.value_type = "integer";
  const std::string sums = aggregate("tumbling: 1m", "total: sum(v)");
  const Daemon daemon;
  daemon.submit(job.write(sums));
  job.append("a", {"1,0.25,0", "1,1,0", "1,2,60000", "1,0.5,61000"});
  daemon.await("t", [](const json& now) { return now["deadLetters"] == 2; });
  CHECK(job.await("out", 1) == Strings{"1 0 60000 1"});
  job.value_type = "double";
  daemon.submit(job.write(sums), {"--replace"});
  daemon.ask({"dead-letters", "t", "--replay"});
  daemon.await("t", [](const json& now) { return now["deadLetters"] == 0; });
  job.append("a", {"1,0,120000"});
  CHECK(job.await("out", 2) == Strings{"1 0 60000 1", "1 60000 120000 2.5"});
  CHECK(job.await("late", 1) == Strings{R"({"k":1,"v":0.25,"at":0})"});
}

TEST_CASE("a replayed dead letter that is too late for its window is a dead letter again") {
  Job job;
  job.follows = true;
  job.lag = "0";
  job.value_type = "integer";
  job.sinks = {"out"};
  const std::string sums = aggregate("tumbling: 1m", "total: sum(v)");
  const Daemon daemon;
  daemon.submit(job.write(sums));
  job.append("a", {"1,0.25,0", "1,1,0", "1,2,60000"});
  CHECK(job.await("out", 1) == Strings{"1 0 60000 1"});
  // An ordinary late tuple is only counted and logged.
  job.append("a", {"1,3,5", "1,0,120000"});
  CHECK(job.await("out", 2).size() == 2);
  daemon.await_log("t", "is late and is dropped");
  daemon.await("t", [](const json& now) { return now["deadLetters"] == 1; });

  job.value_type = "double";
  daemon.submit(job.write(sums), {"--replace"});
  const auto letters = [&] { return daemon.call({"dead-letters", "t", "--json"}).out; };
  const auto is_kept = [&] {
    return count_of("it is late", letters()) == 1 && lines_of(letters()).size() == 1;
  };
  daemon.ask({"dead-letters", "t", "--replay"});
  REQUIRE(eventually(is_kept));
  CHECK(json::parse(letters())["values"] == json{1, 0.25, 0});
  daemon.ask({"dead-letters", "t", "--replay"});
  daemon.await_log("t", " stays: ");
  CHECK(is_kept());
}

TEST_CASE("tasks of file-lines that go from file to file do not deadlock over full queues") {
  const Folder folder;
  std::string lines;
  for (int at = 0; at < 100; ++at) lines += json{{"k", at}, {"at", at}}.dump() + '\n';
  for (int file = 0; file < 600; ++file) folder.write(fmt::format("in/{}.json", file), lines);
  const Daemon daemon;
  daemon.submit(folder.write("t.yaml", fmt::format(R"(name: t
config: {{topology.queue.bytes: 4096}}
spouts: [{{id: in, className: file-lines, parallelism: 3, config: {{path: '{0}/in/*'}}}}]
bolts:
  - {{id: rows, className: json-decode, parallelism: 3, eventTime: {{field: at, lag: 1s}},
     config: {{fields: {{k: integer, at: timestamp}}}}}}
  - {{id: counts, className: aggregate, parallelism: 3,
     config: {{window: {{tumbling: 1m}}, compute: {{n: count}}}}}}
  - {{id: out, className: file-sink, config: {{path: '{0}/out'}}}}
streams:
  - {{from: in, to: rows}}
  - {{from: rows, to: counts, grouping: {{type: FIELDS, args: [k]}}}}
  - {{from: counts, to: out}}
)",
                                                   folder.path().string())));
  daemon.await("t", [](const json& now) { return now["state"] == "finished"; });
  CHECK(count_of("\t0\t60000\t600\n", read_file(folder / "out")) == 100);
}

TEST_CASE("join pairs rows within both bounds, and a null key meets none") {
  const auto [config, expected] = GENERATE(table<std::string, Strings>(
      {{"within: [-1s, 2s], select: {r: right.v, l: left.v}", {"early one", "last one"}},
       {"within: [-2s, -1s], select: {r: right.v, l: left.v}", {"early one", "too-early one"}},
       {"within: [-1s, 2s], type: left, select: {r: right.v, l: left.v, k: right.j}",
        {"\\N keyless \\N", "\\N two \\N", "early one 1", "last one 1"}},
       {"within: [-1s, 2s], type: anti, select: {l: left.v}", {"keyless", "two"}}}));
  Job job;
  job.inputs = {"a", "b"};
  job.append("a", {R"(1,"one",5000)", R"(2,"two",5000)", R"(null,"keyless",5000)"});
  job.append("b", {R"(1,"too-early",3999)", R"(1,"early",4000)", R"(1,"last",7000)",
                   R"(1,"too-late",7001)", R"("2","text",5000)", R"(null,"nobody",5000)"});
  CHECK(job.run("parallelism: 2, " + join(config)) == expected);
}

TEST_CASE("a left join emits an unmatched row once time has passed, and names a late row's input") {
  Job job;
  job.inputs = {"a", "b"};
  job.follows = true;
  job.lag = "0";
  const Daemon daemon;
  daemon.submit(job.write(join("within: [0, 1s], type: left, select: {l: left.v, r: right.v}")));
  job.append("a", {R"(1,"alone",0)", R"(2,"waiting",5000)"});
  job.append("b", {R"(3,"other",5000)"});
  CHECK(job.await("out", 1) == Strings{"alone \\N"});
  job.append("b", {R"(1,"slow",500)", R"(2,"match",6000)"});
  CHECK(job.await("out", 2) == Strings{"alone \\N", "waiting match"});
  CHECK(json::parse(job.await("late", 1).at(0)) ==
        json::parse(R"({"input":"b","values":{"v":"slow","at":500,"j":1}})"));
}

}  // namespace
}  // namespace bulkhead::test::aggregate_and_join_test
