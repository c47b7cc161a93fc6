// Groupings that need code, blocking calls, and the files of file-lines.
#include <csignal>

#include "tests/system/summing.hpp"

namespace bulkhead::test {
namespace {

std::string following(const std::string& source, const std::string& more = {}) {
  return chain("t", {},
               {"id: in, className: file-lines, " + more + "config: {" + source + "}",
                "id: out, className: file-sink, config: {path: out}"});
}

TEST_CASE("a direct emit and a custom grouping choose the task") {
  const Result result = run_yaml(chain("t", {"libnumbers.so", "libstateful-one.so"},
                                       {"id: numbers, config: {count: 3}", "id: aim"}) +
                                 R"(---
bolts: [{id: whose, parallelism: 3}, {)" +
                                 to_stdout + R"(}]
streams:
  - {from: aim, to: whose, grouping: {type: DIRECT}}
  - {from: numbers, to: whose, grouping: {type: CUSTOM, customClass: {className: shifted, config: {by: 1}}}}
  - {from: whose, to: out})");
  CHECK(sorted_lines(result.out) == Strings{"0\t0", "0\t1", "1\t1", "1\t2", "2\t2"});
  CHECK_THAT(result.err, has("2 failed in numbers: its grouping: there is no task 3 among 3"));
}

TEST_CASE("a bolt that keeps blocking is told to take threads of its own") {
  const Folder folder;
  append_numbers(folder / "in", 0, 10'000);
  Process running(
      command(
          {"run", folder.write("t.yaml", chain("t", {"libstateful-one.so"},
                                               {"id: file-lines, config: {path: in}",
                                                "id: keyed, config: {stride: 1, pause: 20ms}"}))}),
      {.folder = folder.path()});
  CHECK_NOTHROW(running.await_err("bolt \"keyed\" often blocks"));
}

TEST_CASE("several tasks share the files of a glob, and each is read once") {
  const Folder folder;
  for (int i = 0; i < 20; ++i)
    append_numbers(folder.write(fmt::format("[logs]/{}.txt", i), ""), i * 100, i * 100 + 100);
  folder.write("[logs]/other.csv", "no\n");
  const Result result =
      run_yaml(following("path: '*.txt'", "parallelism: 3, "), {}, {.folder = folder / "[logs]"});
  CHECK(result.status == 0);
  append_numbers(folder / "all", 0, 2000);
  CHECK(sorted_lines(read_file(folder / "[logs]/out")) == sorted_lines(read_file(folder / "all")));
  CHECK_THAT(run_yaml(following("path: '*.log'"), {}, {.folder = folder.path()}).err,
             has("no file matches"));
}

TEST_CASE("follow goes on across creation, rotation, truncation and a rotation while it is down") {
  const Folder folder;
  const Strings arguments = command(
      {"run", "--state-dir", "state",
       folder.write("t.yaml",
                    following(GENERATE("path: log, follow: true", "path: 'log*', follow: true")))});
  std::string expected;
  const auto add = [&](const std::string& file, const std::string& line) {
    std::ofstream(folder / file, std::ios::app) << line << '\n';
    expected += line + '\n';
  };
  const auto arrives = [&] {
    return eventually([&] { return read_file(folder / "out") == expected; });
  };
  Process first(arguments, {.folder = folder.path()});
  first.await_err("waiting for it");
  add("log", "created");
  REQUIRE(arrives());
  fs::rename(folder / "log", folder / "log.1");
  add("log.1", "last of the old");
  add("log", "first of the new");
  REQUIRE(arrives());
  fs::resize_file(folder / "log", 0);
  add("log", "after truncation, and longer than before");
  REQUIRE(arrives());
  first.signal(SIGINT);
  first.wait();

  add("log", "unread");
  fs::rename(folder / "log", folder / "log.2");
  add("log", "newest");
  const Process second(arguments, {.folder = folder.path()});
  CHECK(eventually(
      [&] { return sorted_lines(read_file(folder / "out")) == sorted_lines(expected); }));
}

TEST_CASE(
    "follow finds a file that was empty when it stopped, and has been filled and rotated since") {
  const Folder folder;
  const Strings arguments = command({"run", "--state-dir", "state",
                                     folder.write("t.yaml", following("path: log, follow: true"))});
  folder.write("log", "");
  Process first(arguments, {.folder = folder.path()});
  first.await_err("running in worker");
  first.signal(SIGINT);
  first.wait();
  std::ofstream(folder / "log", std::ios::app) << "old\n";
  fs::rename(folder / "log", folder / "log.1");
  folder.write("log", "new\n");
  const Process second(arguments, {.folder = folder.path()});
  CHECK(eventually([&] { return read_file(folder / "out") == "old\nnew\n"; }));
}

}  // namespace
}  // namespace bulkhead::test
