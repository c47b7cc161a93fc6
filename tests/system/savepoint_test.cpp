// Savepoints, `rollback --with-state` and `state`.
#include <csignal>

#include "tests/system/summing.hpp"

namespace bulkhead::test {
namespace {

/// Windows, a join and timers, over the files left-* and right-* of a folder.
class TimedJob {
 public:
  /// Appends the events of that period, to two files on each side.
  void append_events(std::int64_t from, std::int64_t end) const {
    for (const std::string name : {"left-a", "left-b", "right-a", "right-b"}) {
      std::ofstream file(folder / name, std::ios::app);
      const std::int64_t step = name.starts_with("left") ? 10 : 70;
      for (std::int64_t at = from + (name.ends_with('a') ? 0 : 1); at < end; at += step)
        file << 'k' << at * at % 23 << ' ' << at << ' ' << at % 1000 << '\n';
    }
  }

  [[nodiscard]] fs::path write(const std::string& backend, int tasks, bool follows) const {
    return folder.write("topology.yaml",
                        fmt::format(R"(
name: t
guarantee: exactly-once
state: {{backend: {2}}}
config: {{topology.checkpoint.interval.secs: 50ms}}
bundle: {{libraries: ["{0}"]}}
spouts:
  - {{id: lefts, className: file-lines, parallelism: {3}, config: {{path: "{1}/left-*", follow: {4}}}}}
  - {{id: rights, className: file-lines, parallelism: {3}, config: {{path: "{1}/right-*", follow: {4}}}}}
bolts:
  - {{id: left, className: event, eventTime: {{field: at, lag: 100ms}}}}
  - {{id: right, className: event, eventTime: {{field: at, lag: 100ms}}}}
  - {{id: sums, parallelism: {3}}}
  - {{id: pairs, parallelism: {3}}}
  - {{id: echo, parallelism: {3}}}
  - {{id: out, className: file-sink, config: {{path: "{1}/out"}}}}
streams:
  - {{from: lefts, to: left}}
  - {{from: rights, to: right}}
  - {{from: left, to: sums, grouping: &key {{type: FIELDS, args: [key]}}}}
  - {{from: left, to: pairs, grouping: *key}}
  - {{from: right, to: pairs, grouping: *key}}
  - {{from: left, to: echo, grouping: *key}}
  - {{from: sums, to: out}}
  - {{from: pairs, to: out}}
  - {{from: echo, to: out}}
)",
                                    plugin("libsaved.so").string(), folder.path().string(), backend,
                                    tasks, follows));
  }

  [[nodiscard]] Strings rows() const { return sorted_lines(read_file(folder / "out")); }

  Folder folder;
};

TEST_CASE("windows, timers and a join go on from a savepoint on another node, as if undisturbed") {
  const auto [backend, tasks, next_backend, next_tasks] =
      GENERATE(table<std::string, int, std::string, int>(
          {{"memory", 2, "disk", 3}, {"disk", 3, "memory", 1}, {"disk", 1, "disk", 2}}));
  CAPTURE(backend, next_backend);
  const TimedJob undisturbed;
  const TimedJob first;
  const TimedJob second;
  for (const std::int64_t from : {0, 7000, 14'000}) undisturbed.append_events(from, from + 7000);
  run_checked(command({"run", undisturbed.write("memory", 1, false)}));

  const Daemon daemon;
  const fs::path savepoint = second.folder / "savepoint";
  first.append_events(0, 7000);
  daemon.submit(first.write(backend, tasks, true));
  REQUIRE(eventually([&] { return first.rows().size() > 3000; }));
  daemon.ask({"savepoint", "t", "-o", savepoint});
  const json states = daemon.ask({"state", savepoint, "echo"})["states"];
  for (const json& state : states) CHECK(state["count"] > 0);
  // The copies are made later, so the output has rows that the savepoint knows nothing of.
  first.append_events(7000, 14'000);
  REQUIRE(eventually([&] { return first.rows().size() > 6000; }));
  for (const char* name : {"left-a", "left-b", "right-a", "right-b", "out"})
    second.folder.copy(first.folder / name, name);
  second.append_events(14'000, 21'000);

  const Daemon other;
  other.submit(second.write(next_backend, next_tasks, false), {"--from-savepoint", savepoint});
  other.await("t", [](const json& now) { return now["state"] == "finished"; });
  INFO(other.log("t"));
  CHECK(second.rows().size() == undisturbed.rows().size());
  CHECK((second.rows() == undisturbed.rows()));
  CHECK_THAT(other.log("t"), has("bytes that came after the state was saved"));
}

/// The summing job, with a savepoint after its first 1000 numbers.
class Saved : public Daemon {
 public:
  explicit Saved(const std::string& backend = "memory") {
    append_numbers(folder / "in", 0, 1000);
    std::ofstream(write_summing(folder), std::ios::app) << "state: {backend: " << backend << "}\n";
    submit(folder.path());
    check_exact(folder, 1000);
    ask({"savepoint", "t", "-o", file});
  }

  [[nodiscard]] Result restore(const fs::path& savepoint, Strings more = {}) const {
    more.insert(more.begin(),
                {"submit", folder.path(), "--replace", "--from-savepoint", savepoint});
    return call(more);
  }

  void check_goes_on(std::int64_t from, std::int64_t end) const {
    append_numbers(folder / "in", from, end);
    check_exact(folder, end);
  }

  Folder folder;
  fs::path file = folder / "savepoint";
};

TEST_CASE("a savepoint that is cut short, damaged or too new is refused, and changes nothing") {
  const Saved daemon;
  const json before = daemon.status("t");
  const std::string sound = read_file(daemon.file);
  std::string flipped = sound;
  flipped[sound.size() / 2] ^= 1;
  const std::vector<std::pair<std::string, std::string>> faults{
      {"", "cut short"},
      {sound.substr(0, sound.size() - 12), "cut short"},
      {flipped, "is damaged"},
      {sound + "x", "extra bytes after its end"},
      {"name: t\n", "is not a savepoint"},
      {"bulkhead savepoint 2" + sound.substr(sound.find('\n')), "newer"}};
  for (const auto& [bytes, message] : faults) {
    const fs::path bad = daemon.folder.write("bad", bytes);
    CHECK_THAT(daemon.restore(bad).err, has(message));
    CHECK_THAT(daemon.call({"state", bad, "sum"}).err, has(message));
    CHECK_THAT(bulkhead({"run", daemon.folder.path(), "--from-savepoint", bad}).err, has(message));
  }
  CHECK_THAT(daemon.restore(daemon.file, {"--fresh"}).err, has("exclude each other"));
  CHECK(daemon.status("t")["pid"] == before["pid"]);
  CHECK(daemon.ask({"trash", "list"}).empty());
  daemon.check_goes_on(1000, 1100);
}

TEST_CASE("state that has no place is refused by name, and the version before goes on") {
  const Saved daemon;
  daemon.check_goes_on(1000, 1100);
  CHECK_THAT(daemon.restore(daemon.file, {"--set", "id=other"}).err,
             has("state \"total\" of \"sum\" would be lost") && has("--drop-state sum"));
  daemon.check_goes_on(1100, 1200);
  CHECK(daemon.restore(daemon.file, {"--set", "id=other", "--drop-state", "sum"}).status == 0);
}

TEST_CASE("an input that is not the savepoint's is refused, unless the loss is accepted") {
  const Saved daemon;
  const Folder copy;
  const Strings run{"run",   write_summing(copy), "--from-savepoint", daemon.file,
                    "--set", "follow=false"};
  append_numbers(copy / "in", 1, 2000);
  const Result refused = bulkhead(run);
  CHECK(refused.status == 1);
  CHECK_THAT(refused.err,
             has("/in is not the file that the saved state resumes reading after line 1000"));
  Strings accepting = run;
  accepting.emplace_back("--accept-loss");
  CHECK(bulkhead(accepting).status == 0);
  CHECK(lines_of(read_file(copy / "out")).size() == 1999);

  // An output that is absent gets the rest, and the log says where the earlier rows are.
  fs::remove(copy / "out");
  fs::remove(copy / "in");
  append_numbers(copy / "in", 0, 1500);
  CHECK_THAT(bulkhead(run).err, has("gets only the rows since then"));
  copy.write("out", read_file(daemon.folder / "out") + read_file(copy / "out"));
  check_exact(copy, 1500);
}

TEST_CASE("a rotated file from before the job is not read after a plain copy to another folder") {
  const Saved daemon;
  const Folder copy;
  append_numbers(copy / "in", 0, 1500);
  append_numbers(copy / "in.1", 5000, 5010);
  copy.write("out", read_file(daemon.folder / "out"));
  run_checked(command(
      {"run", write_summing(copy), "--from-savepoint", daemon.file, "--set", "follow=false"}));
  REQUIRE(lines_of(read_file(copy / "out")).size() == 1500);
  check_exact(copy, 1500);
}

TEST_CASE("a sink that the savepoint does not know repeats its rows only if that is accepted") {
  const Saved daemon;
  const Folder copy;
  append_numbers(copy / "in", 0, 1500);
  copy.write("out", read_file(daemon.folder / "out"));
  std::string yaml = read_file(write_summing(copy));
  for (const std::string key : {"id: out", "to: out"})
    yaml.insert(yaml.find(key) + key.size(), "2");
  Strings run{
      "run",         copy.write("topology.yaml", yaml), "--from-savepoint", daemon.file, "--set",
      "follow=false"};
  const Result refused = bulkhead(run);
  CHECK(refused.status == 1);
  CHECK_THAT(refused.err, has("the savepoint has no state for this task") && has("--accept-loss"));
  run.emplace_back("--accept-loss");
  CHECK_THAT(bulkhead(run).err, has("the savepoint has no state for this task"));
  check_exact(copy, 1500);
}

/// The summing job over the files in/*, with a savepoint after the 1000 numbers of in/first.
class SavedWithPattern : public Daemon {
 public:
  SavedWithPattern() {
    std::string yaml = read_file(write_summing(folder));
    folder.write("topology.yaml", yaml.insert(yaml.find("/in\"") + 3, "/*"));
    append_numbers(folder.write("in/first", ""), 0, 1000);
    submit(folder.path());
    check_exact(folder, 1000);
    ask({"savepoint", "t", "-o", file});
  }

  Folder folder;
  Folder elsewhere;
  fs::path file = elsewhere / "savepoint";
};

TEST_CASE("a restore cuts no rows whose input may have gone, unless the loss is accepted") {
  const bool is_rollback = GENERATE(false, true);
  // A file that the savepoint knows, or one that has come and gone since.
  const std::string deleted = GENERATE("first", "second");
  CAPTURE(is_rollback, deleted);
  const SavedWithPattern daemon;
  daemon.submit(daemon.folder.path(), {"--replace", "--set", "interval=21ms"});
  append_numbers(daemon.folder / "in" / deleted, 1000, 2000);
  check_exact(daemon.folder, 2000);
  fs::remove(daemon.folder / "in" / deleted);

  Strings restore{"submit", daemon.folder.path(), "--replace", "--from-savepoint", daemon.file};
  if (is_rollback) restore = {"rollback", "t", "--with-state"};
  const Result refused = daemon.call(restore);
  CHECK(refused.status == 1);
  CHECK_THAT(refused.err,
             has("the restore would cut") && has("--accept-loss") && !has("could not be put back"));
  append_numbers(daemon.folder / "in/third", 2000, 2100);
  check_exact(daemon.folder, 2100);

  restore.emplace_back("--accept-loss");
  CHECK(daemon.call(restore).status == 0);
  CHECK(eventually([&] { return Audit(daemon.folder, 2100).missing == 1000; }));
}

TEST_CASE("a restore cuts no rows of a log that has been rotated since, and perhaps deleted") {
  const Saved daemon;
  if (GENERATE(false, true)) {
    fs::rename(daemon.folder / "in", daemon.folder / "in.1");
  } else {
    fs::copy_file(daemon.folder / "in", daemon.folder / "in.1");
    fs::resize_file(daemon.folder / "in", 0);
  }
  daemon.check_goes_on(1000, 2000);
  fs::remove(daemon.folder / "in");
  daemon.check_goes_on(2000, 2100);
  CHECK_THAT(daemon.restore(daemon.file).err, has("the restore would cut"));
  daemon.check_goes_on(2100, 2200);
}

TEST_CASE("a restore needs no --accept-loss while the files of a pattern have only grown") {
  const SavedWithPattern daemon;
  append_numbers(daemon.folder / "in/first", 1000, 2000);
  check_exact(daemon.folder, 2000);
  daemon.submit(daemon.folder.path(), {"--replace", "--from-savepoint", daemon.file});
  append_numbers(daemon.folder / "in/first", 2000, 2100);
  check_exact(daemon.folder, 2100);
}

TEST_CASE("a run from a savepoint keeps the state of its folder if it is refused") {
  const Saved daemon;
  const Folder copy;
  const auto run = [&](Strings more) {
    more.insert(more.begin(), {"run", write_summing(copy), "--set", "follow=false", "--state-dir",
                               copy / "state"});
    return bulkhead(more);
  };
  append_numbers(copy / "in", 0, 1200);
  CHECK(run({}).status == 0);
  CHECK(run({"--from-savepoint", daemon.file, "--set", "id=other"}).status == 1);
  CHECK_THAT(run({}).err, has("resuming from checkpoint"));
  check_exact(copy, 1200);
  copy.write("out", read_file(daemon.folder / "out"));
  CHECK_THAT(run({"--from-savepoint", daemon.file}).err, has("in the trash"));
  CHECK(
      json::parse(run_checked(command({"trash", "list", "--json", "--state-dir", copy / "state"})))
          .at(0)["cause"] == "savepoint");
  check_exact(copy, 1200);
}

TEST_CASE("a restore in place sets the state aside with its rows, also through a crash") {
  Saved daemon(GENERATE("memory", "disk"));
  daemon.check_goes_on(1000, 2000);
  CHECK_THAT(daemon.restore(daemon.file).out, has("in the trash") && has("read again"));
  daemon.restart(SIGKILL);
  daemon.check_goes_on(2000, 2100);
  const json entry = daemon.ask({"trash", "list"}).at(0);
  CHECK(entry["cause"] == "savepoint");
  CHECK(daemon.ask({"state", "t", "sum", "--key", "7", "--trash",
                    entry["id"].dump()})["states"][0]["value"][0] == 20);
  daemon.ask({"trash", "restore", "t"});
  daemon.check_goes_on(2100, 2200);
}

TEST_CASE("a restore that fails while it settles gives the output its rows back") {
  const Saved daemon;
  daemon.check_goes_on(1000, 2000);
  CHECK_THAT(daemon.restore(daemon.file, {"--set", "fragile=yes", "--settle", "1m"}).err,
             has("it goes back to version"));
  daemon.check_goes_on(2000, 2100);
}

TEST_CASE("a rollback with state undoes what a bad release has done to state and rows") {
  const Saved daemon(GENERATE("memory", "disk"));
  const json good = daemon.status("t")["version"];
  CHECK_THAT(daemon.call({"rollback", "t", "--with-state", "--to", good}).err,
             has("there is no earlier state of it to restore"));
  daemon.submit(daemon.folder.path(), {"--replace", "--set", "key=n", "--drop-state", "sum"});
  append_numbers(daemon.folder / "in", 1000, 2000);
  REQUIRE(eventually([&] { return Audit(daemon.folder, 2000).inexact == 1000; }));
  const json answer = daemon.ask({"rollback", "t", "--with-state"});
  CHECK(answer["version"] == good);
  CHECK(answer["setAside"]["cause"] == "rollback");
  daemon.check_goes_on(2000, 2100);
}

TEST_CASE("the backend changes with a replace, and file-lines with a rebalance") {
  const Folder folder;
  append_numbers(folder / "in", 0, 1000);
  std::ofstream(write_summing(folder), std::ios::app) << "state: {backend: '${backend}'}\n";
  const Daemon daemon;
  std::int64_t end = 1000;
  const auto check_goes_on = [&] {
    append_numbers(folder / "in", end, end + 500);
    end += 500;
    check_exact(folder, end);
  };
  for (const std::string backend : {"memory", "disk", "memory"}) {
    daemon.submit(folder.path(), {"--replace", "--set", "backend=" + backend});
    check_goes_on();
    daemon.ask({"rebalance", "t", "-e", "in=3", "-e", "sum=5"});
    check_goes_on();
    const std::string maps =
        read_file(fmt::format("/proc/{}/maps", daemon.status("t")["pid"].dump()));
    CHECK((maps.find("rocksdb") != std::string::npos) == (backend == "disk"));
    CHECK_THAT(maps, !has("libdw") && !has("libyaml-cpp"));
  }
  CHECK_FALSE(fs::exists(daemon.state() / "topologies/t/rocksdb"));
}

TEST_CASE("state lists a component's states and reads a key, also once the topology has finished") {
  const Saved daemon(GENERATE("memory", "disk"));
  daemon.check_goes_on(1000, 1100);
  const json listed = daemon.ask({"state", "t", "sum"})["states"].at(0);
  CHECK(listed["name"] == "total");
  CHECK(listed["count"] == 100);
  CHECK(listed["bytes"] == daemon.ask({"state", daemon.file, "sum"})["states"][0]["bytes"]);
  const auto total = [&](const std::string& source, const std::string& key) {
    return daemon.ask({"state", source, "sum", "--key", key})["states"].at(0)["value"];
  };
  CHECK(total("t", "7") == json{11, 5577});
  CHECK(total(daemon.file, R"({"key": 7})") == json{10, 4570});
  CHECK_THAT(daemon.call({"state", "t", "sum", "--key", "\"7\""}).out,
             has("no state has that key"));
  CHECK_THAT(daemon.call({"state", "t", "sum", "--key", "seven"}).err, has("is not JSON"));
  CHECK_THAT(daemon.call({"state", "t", "smu"}).err, has("these have state: in, out, sum"));
  daemon.submit(daemon.folder.path(), {"--replace", "--set", "follow=false"});
  daemon.await("t", [](const json& now) { return now["state"] == "finished"; });
  CHECK(total("t", "[7]") == json{11, 5577});
  CHECK(fs::is_empty(daemon.state() / "scratch"));
}

TEST_CASE("a savepoint under load is one consistent cut, also under at-least-once") {
  const Folder folder;
  const Folder copy;
  append_numbers(folder / "in", 0, 100'000);
  copy.copy(folder / "in", "in");
  const Daemon daemon;
  daemon.submit(write_summing(folder), {"--set", "guarantee=at-least-once", "--set", "stride=50"});
  REQUIRE(eventually([&] { return !read_file(folder / "out").empty(); }));
  CHECK(daemon.ask({"savepoint", "t", "-o", copy / "savepoint"})["consistent"] == true);
  daemon.ask({"kill", "t"});
  copy.copy(folder / "out", "out");
  run_checked(command({"run", write_summing(copy), "--set", "follow=false", "--from-savepoint",
                       copy / "savepoint"}));
  check_exact(copy, 100'000);
}

TEST_CASE("a savepoint of format 1 is restored, on either backend") {
  const fs::path fixture = source_dir() / "tests/fixtures/savepoint-1";
  const TimedJob undisturbed;
  const TimedJob restored;
  for (const TimedJob* job : {&undisturbed, &restored}) {
    job->append_events(0, 1400);
    job->append_events(1400, 2800);
  }
  run_checked(command({"run", undisturbed.write("memory", 1, false)}));
  restored.folder.copy(fixture / "out", "out");
  run_checked(command({"run", restored.write(GENERATE("memory", "disk"), 3, false),
                       "--from-savepoint", fixture / "savepoint"}));
  CHECK((restored.rows() == undisturbed.rows()));
  const json shown = json::parse(
      run_checked(command({"state", fixture / "savepoint", "echo", "--key", "\"k1\"", "--json"})));
  CHECK(shown == json::parse(read_file(fixture / "echo-k1.json")));
  // The engine keeps each task's watermark under the task's number.
  CHECK_THAT(run_checked(command({"state", fixture / "savepoint", "echo", "--key", "0"})),
             has("no state has that key"));
}

}  // namespace
}  // namespace bulkhead::test
