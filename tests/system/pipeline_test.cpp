#include <csignal>

#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

namespace bulkhead::test {
namespace {

/// It starts at the task "a".
fs::path write_pipeline(const Folder& folder, const std::string& pipeline, const Strings& tasks,
                        const std::string& more = {}) {
  return folder.write(
      "topology.yaml",
      fmt::format("name: t\nbundle: {{libraries: ['{}']}}\n{}\n"
                  "pipelines: [{{id: p, init: a, {}}}]\ntasks: [{{{}}}]\n",
                  plugin("libtasks.so").string(), more, pipeline, fmt::join(tasks, "}, {")));
}

std::string step(const std::string& id, const std::string& does, const std::string& more = {}) {
  return fmt::format("id: {}, className: step, config: {{does: {}}}, {}", id, does, more);
}

Result run_once(const Folder& folder, Strings more = {}) {
  more.insert(more.begin(), {"run", "--once", folder.path()});
  return bulkhead(more, {.folder = folder.path()});
}

json await_iteration(const Daemon& daemon, int number, const std::string& status) {
  daemon.await("t", [&](const json& now) {
    return !now["pipelines"].empty() && now["pipelines"][0]["iteration"] == number &&
           now["pipelines"][0]["status"] == status;
  });
  return daemon.ask({"runs", "t"}).at(0);
}

void write_script(const Folder& folder, const std::string& name, const std::string& body) {
  fs::permissions(folder.write(name, "#!/bin/sh\n" + body), fs::perms::owner_all);
}

TEST_CASE("run --once runs classes and commands, which pass values on") {
  const Folder folder;
  write_script(folder, "b.sh",
               "echo \"$1|$GREETING|$BULKHEAD_ITERATION|$(cat $BULKHEAD_INPUTS)\"\n"
               "echo '{\"sum\": 40}' > $BULKHEAD_OUTPUTS");
  write_pipeline(
      folder, "className: chosen, config: {at: 2m}",
      {step("a", "dawdle", "retryDelay: 1ms, next: b"),
       "id: b, exec: command, command: [./b.sh, '$(id); *'], env: {GREETING: hi}, next: c",
       step("c", "fail-once", "retries: 1, retryDelay: 1ms")});
  const Result result = run_once(folder, {"--state-dir", "state"});
  CAPTURE(result.err);
  CHECK(result.status == 0);
  CHECK_THAT(result.err, has(R"([b:0] $(id); *|hi|120|{"bytes":{"$hex":"ff"},"sum":1})") &&
                             has("[c:0] in run with 1 bytes"));
  CHECK(read_file(folder / "trace") == "a@120\na@120\na@120\nc@120\nc@120\n");
  CHECK_THAT(run_once(folder, {"--state-dir", "state"}).err, has("120 has succeeded already"));
}

TEST_CASE("run --once exits 1, and names the task and the cause") {
  const auto [task, cause] = GENERATE(table<std::string, std::string>({
      {step("a", "fail-once"), "as asked"},
      {step("a", "flood"), "with \"big\", the task's outputs are over 65536 bytes"},
      {step("a", "obey", "timeout: 20ms"), "timed out after 0.02 s"},
      {"id: a, command: [sleep, 1000], timeout: 20ms", "timed out after 0.02 s"},
      {"id: a, command: [sh, -c, 'trap \"\" TERM; sleep 1000'], timeout: 200ms", "timed out"},
      {"id: a, command: [sh, -c, 'exit 75'], timeout: 20ms, retryDelay: 50ms", ""},
      {"id: a, command: [sh, -c, 'echo oh >&2; exit 3']", "the command exited with status 3: oh"},
      {"id: a, command: [no-such-program]", "cannot run no-such-program: No such file"},
      {"id: a, command: [sh, -c, 'echo [] > $BULKHEAD_OUTPUTS']",
       "what it wrote to $BULKHEAD_OUTPUTS is not a JSON object"},
  }));
  const Folder folder;
  write_pipeline(folder, "", {task}, "config: {topology.task.grace.secs: 1}");
  const Result result = run_once(folder);
  CHECK(result.status == 1);
  CHECK_THAT(result.err, has("pipeline \"p\": iteration 1 failed in task \"a\": " + cause));
}

TEST_CASE("a fork and join whose worker is killed finishes, with each earlier task run once") {
  const Folder folder;
  write_pipeline(folder, "interval: 1h",
                 {step("a", "nothing", "next: f"), "id: f, exec: fork, next: [b, c]",
                  step("b", "nothing", "next: j"), step("c", "hang-once", "next: j"),
                  "id: j, exec: join, next: d", step("d", "nothing")});
  Daemon daemon;
  const int worker = daemon.submit(folder.path())["pid"];
  daemon.await_log("t", "task \"b\" succeeded");
  const fs::path trace = daemon.state() / "data/t/trace";
  REQUIRE(eventually([&] { return count_of("c@1", read_file(trace)) == 1; }));
  // A line is logged just before its record is written.
  REQUIRE(eventually([&] { return count_of("succeeded", daemon.call({"runs", "t"}).out) == 3; }));
  if (GENERATE(true, false)) {
    kill(worker, SIGKILL);
  } else {
    daemon.restart(SIGKILL);
  }
  const json run = await_iteration(daemon, 1, "succeeded");
  CHECK(sorted_lines(read_file(trace)) == Strings{"a@1", "b@1", "c@1", "c@1", "d@1"});
  CHECK(run["tasks"].back()["outputs"]["sum"] == 3);
  CHECK(run["tasks"].back()["ended"] >= run["tasks"].front()["started"]);
}

TEST_CASE("a task that ignores its timeout costs a restart of the worker, and one try") {
  const Folder folder;
  write_pipeline(folder, "interval: 1h", {step("a", "hang-once", "timeout: 1, retries: 1")},
                 "config: {topology.task.grace.secs: 20ms}");
  const Daemon daemon;
  const int first = daemon.submit(folder.path())["pid"];
  CHECK(await_iteration(daemon, 1, "succeeded")["tasks"][0]["attempts"] == 2);
  CHECK_FALSE(is_alive(first));
  CHECK_THAT(daemon.log("t"), has("timed out after 1 s, and did not stop"));
}

TEST_CASE("a pipeline goes on beside finished streams, and trigger runs its bundled script") {
  const Folder folder;
  write_script(folder, "bin/a.sh", "echo $BULKHEAD_ITERATION >> made");
  write_pipeline(folder, "", {"id: a, command: [bin/a.sh]"},
                 "spouts: [{id: file-lines, config: {path: /dev/null}}]");
  const Daemon daemon;
  daemon.submit(folder.path());
  fs::remove_all(folder / "bin");
  for (const int number : {1, 2}) {
    daemon.ask({"trigger", "t", "p"});
    await_iteration(daemon, number, "succeeded");
  }
  CHECK(read_file(daemon.state() / "data/t/made") == "1\n2\n");
  CHECK(daemon.ask({"runs", "t", "--last", "1"}).size() == 1);
  CHECK_THAT(daemon.call({"trigger", "t", "q"}).err, has("has no pipeline \"q\""));
}

TEST_CASE("no command, and nothing that it started, outlives a daemon that was killed") {
  const Folder folder;
  write_pipeline(folder, "interval: 1h",
                 {"id: a, command: [sh, -c, 'sleep 1000 & echo $! > pid; wait']"});
  Daemon daemon;
  daemon.submit(folder.path());
  const fs::path file = daemon.state() / "data/t/pid";
  REQUIRE(eventually([&] { return read_file(file).ends_with('\n'); }));
  daemon.stop(SIGKILL);
  CHECK(eventually([&] { return !is_alive(std::stoi(read_file(file))); }));
}

TEST_CASE("a secret is read on the node at each start, and is neither stored nor shown") {
  const Folder folder;
  const Folder secrets;
  write_pipeline(folder, "interval: 1h",
                 {"id: a, command: [sh, -c, 'echo $P | rev > seen; echo $P'], env: {P: "
                  "'${SECRET-db}'}, next: b",
                  "id: b, className: step, config: {does: leak, password: '${SECRET-db}'}"});
  CHECK(bulkhead({"check", folder.path()}).status == 0);
  Daemon daemon({}, {"env", "CREDENTIALS_DIRECTORY=" + secrets.path().string()});
  CHECK_THAT(daemon.call({"submit", folder.path()}).err,
             has("${SECRET-db}") && has("No such file"));
  secrets.write("db", "first-one\n");
  daemon.submit(folder.path());
  await_iteration(daemon, 1, "failed");
  secrets.write("db", "other-one\n");
  daemon.restart(SIGTERM);
  await_iteration(daemon, 1, "failed");
  daemon.ask({"trigger", "t", "p"});
  CHECK(await_iteration(daemon, 2, "failed")["tasks"][1]["reason"] == "bad password ${SECRET-db}");
  CHECK(read_file(daemon.state() / "data/t/seen") == "eno-rehto\n");
  for (const std::string& file : files_below(daemon.state())) {
    const std::string content = read_file(daemon.state() / file);
    CHECK(count_of("first-one", content) + count_of("other-one", content) == 0);
  }
}

}  // namespace
}  // namespace bulkhead::test
