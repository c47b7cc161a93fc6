// Watermarks of real files, through child processes, and in `status`.
#include <fstream>

#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

namespace bulkhead::test::event_time {
namespace {

constexpr std::int64_t new_year = 1'767'225'600'000;
constexpr std::int64_t hour = 3'600'000;

/// Lines for the bolt `events`, each with the amount 1.
void append_events(const fs::path& file, std::int64_t from, std::int64_t step, std::int64_t count) {
  fs::create_directories(file.parent_path());
  std::ofstream out(file, std::ios::app);
  for (std::int64_t i = 0; i < count; ++i)
    out << from + i * step << ' ' << i % 4 << " l 1 " << std::string(count < 1000 ? 200 : 0, 'x')
        << '\n';
}

/// The folder's logs go through `events` to the bolt `last`, and from there to the file "out".
fs::path write_job(const Folder& folder, const std::string& spout, const std::string& events,
                   const std::string& last) {
  return folder.write("topology.yaml", fmt::format(R"(
name: t
guarantee: exactly-once
bundle: {{libraries: ['{0}']}}
spouts:
  - {{id: in, className: file-lines, config: {{path: '{1}/in/*.log', follow: "${{follow:-false}}"}}, {2}}}
bolts:
  - {{id: events, {3}}}
  - {{id: last, {4}}}
  - {{id: out, className: file-sink, config: {{path: '{1}/out'}}}}
streams:
  - {{from: in, to: events}}
  - {{from: events, to: last, grouping: {{type: GLOBAL}}}}
  - {{from: last, to: out}}
)",
                                                   plugin("libtimed.so").string(),
                                                   folder.path().string(), spout, events, last));
}

Strings minutes_of(int count, int size) {
  Strings rows;
  for (int i = 0; i < count; ++i)
    rows.push_back(fmt::format("{}\t{}", new_year + i * 60'000, size));
  return rows;
}

json component_in(const json& status, const std::string& id) {
  for (const json& component : status["components"]) {
    if (component["id"] == id) return component;
  }
  return json::object();
}

TEST_CASE("a WindowedBolt gets all records of several files that cover the same minutes") {
  const Folder folder;
  for (const char* name : {"in/a.log", "in/b.log", "in/c.log"})
    append_events(folder / name, new_year, 1000, 600);
  const std::string readers = GENERATE("parallelism: 1", "parallelism: 2");
  const std::string parsers = GENERATE("parallelism: 1", "parallelism: 3");
  const fs::path job = write_job(folder, readers, parsers, "className: per-minute");
  SECTION("to their end") {
    const Result result = bulkhead({"run", job});
    CHECK_THAT(result.err, !has("late"));
    CHECK(lines_of(read_file(folder / "out")) == minutes_of(10, 180));
  }
  SECTION("while it follows them") {
    const Process run(command({"run", job, "--set", "follow=true"}));
    eventually([&] { return lines_of(read_file(folder / "out")).size() >= 9; });
    CHECK(lines_of(read_file(folder / "out")) == minutes_of(9, 180));
  }
}

TEST_CASE("files that appear together do not make each other late, whichever tasks read them") {
  const Folder folder;
  const Process run(
      command({"run", write_job(folder, "parallelism: 3", "", "className: per-minute"), "--set",
               "follow=true"}));
  REQUIRE(eventually([&] { return count_of("running in worker", run.err()) > 0; }));
  for (int i = 0; i < 6; ++i)
    append_events(folder / fmt::format("new/{}.log", i), new_year, 1000, 600);
  fs::rename(folder / "new", folder / "in");
  eventually([&] { return lines_of(read_file(folder / "out")).size() >= 9; });
  CHECK(lines_of(read_file(folder / "out")) == minutes_of(9, 360));
}

TEST_CASE("a record from a wrong clock makes none late, in that run or the next") {
  const Folder folder;
  const Strings run{"run", write_job(folder, "", "", "className: per-minute"), "--state-dir",
                    folder / "state"};
  append_events(folder / "in/a.log", new_year, 1000, 60);
  append_events(folder / "in/a.log", new_year + 500'000 * hour, 1, 1);
  append_events(folder / "in/a.log", new_year + 60'000, 1000, 60);
  CHECK_THAT(bulkhead(run).err, has("a.log of spout \"in\" has the time 2083-") && has("maxAhead"));
  append_events(folder / "in/a.log", new_year + 120'000, 1000, 60);
  CHECK_THAT(bulkhead(run).err, !has("late") && has("their results will repeat"));
  const Strings rows = lines_of(read_file(folder / "out"));
  const Strings minutes = minutes_of(3, 60);
  CHECK(std::ranges::count(rows, minutes[0]) == 1);
  CHECK(std::ranges::count(rows, minutes[2]) == 1);
}

TEST_CASE("state stays bounded while a long backlog is read from files that are hours apart") {
  const Folder folder;
  constexpr std::int64_t lines = 250'000;
  // The one that is listed first is furthest ahead.
  append_events(folder / "in/a.log", new_year + 6 * hour, 10, lines);
  append_events(folder / "in/b.log", new_year + 3 * hour, 10, lines);
  append_events(folder / "in/c.log", new_year, 10, lines);
  const std::string readers = GENERATE("parallelism: 1", "parallelism: 3");
  const Daemon daemon;
  daemon.submit(write_job(folder, readers, "parallelism: 2, eventTime: {field: time}",
                          "className: looking-ahead"));
  const json last = component_in(
      daemon.await("t", [](const json& now) { return now["state"] == "finished"; }), "last");
  CHECK(last["emitted"] == 3 * lines);
  // Read one after another, two whole files would wait in state.
  CHECK(last["metrics"]["peak"].get<double>() < lines);
}

TEST_CASE("status shows each watermark, and names the file that holds it back until that is idle") {
  const Folder folder;
  append_events(folder / "in/fast.log", new_year + hour, 1000, 1);
  append_events(folder / "in/slow.log", new_year, 1000, 1);
  const Daemon daemon;
  const fs::path job = write_job(folder, "", "eventTime: {field: time, lag: 5s, idle: '${idle}'}",
                                 "className: totals, config: {length: 1m}");
  daemon.submit(job, {"--set", "follow=true", "--set", "idle=1h"});
  const auto await_state = [&](const std::string& state) {
    return daemon.await("t", [&](const json& now) {
      const json watermark = component_in(now, "out")["watermark"];
      return watermark.is_object() && watermark["state"] == state;
    });
  };
  const json status = await_state("active");
  const std::string slow = (folder / "in/slow.log").string() + " of spout \"in\"";
  for (const json& component : status["components"]) {
    CHECK(component["watermark"] == json{{"milliseconds", new_year - 5000},
                                         {"time", "2025-12-31T23:59:55.000Z"},
                                         {"state", "active"},
                                         {"heldBy", slow}});
  }
  CHECK_THAT(daemon.call({"status", "t"}).out, has("2025-12-31T23:59:55.000Z  active  " + slow));
  CHECK_THAT(
      daemon.http("GET", "/metrics").second,
      has(R"(bulkhead_component_watermark_seconds{topology="t",component="last"} 1767225595)"));

  daemon.submit(job, {"--replace", "--set", "follow=true", "--set", "idle=200ms"});
  append_events(folder / "in/fast.log", new_year + 2 * hour, 1000, 1);
  CHECK(eventually([&] { return lines_of(read_file(folder / "out")).size() == 2; }));
  CHECK(component_in(await_state("idle"), "last")["watermark"]["heldBy"].is_null());
}

TEST_CASE("times and watermarks pass through a child process, and can be read from its output") {
  const bool is_read_from_child = GENERATE(false, true);
  const Folder folder;
  folder.copy(source_dir() / "tests/plugins/multilang/plain.py", "plain.py");
  std::string lines;
  for (int time = 0; time < 35; ++time) lines += fmt::format("{0} {0} l 1\n", time);
  folder.write("in", lines);
  folder.write("topology.yaml",
               fmt::format(R"(
name: t
bundle: {{libraries: ['{}']}}
spouts: [{{id: in, className: file-lines, config: {{path: in, follow: true}}}}]
bolts:
  - {{id: events, {}}}
  - {{id: child, command: [python3, plain.py, echo], outputFields: [amount, role], parallelism: 2, {}}}
  - {{id: totals, config: {{length: 10ms}}}}
  - {{{}}}
streams:
  - {{from: in, to: events}}
  - {{from: events, to: child}}
  - {{from: child, to: totals, grouping: {{type: GLOBAL}}}}
  - {{from: totals, to: out}}
)",
                           plugin("libtimed.so").string(),
                           is_read_from_child ? "" : "eventTime: {field: time}",
                           is_read_from_child ? "eventTime: {field: amount}" : "", to_stdout));
  const Process run(command({"run", "."}), {.folder = folder.path()});
  eventually([&] { return lines_of(run.out()).size() >= 3; });
  CAPTURE(run.err());
  CHECK(run.out() == "-1\t0\t10\t10\t45\n-1\t10\t20\t10\t145\n-1\t20\t30\t10\t245\n");
}

}  // namespace
}  // namespace bulkhead::test::event_time
