// The projects under docs/examples, built against the install as a user would.
#include <csignal>
#include <fstream>

#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

namespace bulkhead::test {
namespace {

const std::string text = "/usr/share/common-licenses/GPL-3";

void copy_example(const std::string& name, const Folder& to) {
  for (const auto& entry : fs::directory_iterator(source_dir() / "docs/examples" / name)) {
    if (entry.is_regular_file()) to.copy(entry, entry.path().filename());
  }
}

void build_example(const std::string& name, const Folder& project) {
  copy_example(name, project);
  run_checked({"cmake", "-S", project.path(), "-B", project / "build", "-DCMAKE_CXX_FLAGS=-O0",
               "-DCMAKE_PREFIX_PATH=" + prefix().string()});
  run_checked({"cmake", "--build", project / "build"});
}

Strings counts_by_coreutils() {
  Strings counts;
  const std::string script = R"(tr -s '[:space:]' '\n' < "$0" | sed '/^$/d' | sort | uniq -c)";
  for (const std::string& line :
       lines_of(run_checked({"sh", "-c", script, text}, {.environment = {"LC_ALL=C"}}))) {
    counts.push_back(line.substr(line.rfind(' ') + 1) + '\t' + std::to_string(std::stoi(line)));
  }
  std::ranges::sort(counts);
  return counts;
}

TEST_CASE("the word count builds against a moved install, and counts as coreutils do") {
  const Folder moved;
  fs::copy(prefix(), moved.path(), fs::copy_options::recursive);
  const Folder project;
  copy_example("wordcount", project);
  run_checked({"cmake", "-S", project.path(), "-B", project / "build",
               "-DCMAKE_PREFIX_PATH=" + moved.path().string()});
  run_checked({"cmake", "--build", project / "build"});
  const Strings expected = counts_by_coreutils();
  REQUIRE(expected.size() > 1000);

  for (const fs::path& path : {project.path(), project / "build/wordcount.zip"}) {
    CHECK(sorted_lines(run_checked({moved / "bin/bulkhead", "run", path, "--set", "input=" + text,
                                    "--set", "output=-"})) == expected);
  }

  // A pipe holds it up until its build tree is gone and the daemon has been restarted.
  Daemon daemon;
  const Folder pipes;
  run_checked({"mkfifo", pipes / "input"});
  daemon.submit(project / "topology.yaml",
                {"--set", "input=" + (pipes / "input").string(), "--set", "output=counts.tsv"});
  fs::remove_all(project.path());
  daemon.restart(SIGKILL);
  daemon.await("wordcount", [](const json& status) { return status["state"] == "active"; });
  run_checked({"cp", text, pipes / "input"});
  CHECK(daemon.call({"wait", "wordcount"}).status == 0);
  CHECK(sorted_lines(read_file(daemon.state() / "data/wordcount/counts.tsv")) == expected);
}

TEST_CASE("the tutorial's commands work as they are written") {
  const std::string page = read_file(source_dir() / "docs/tutorial.md");
  std::string script;
  for (const std::string& block : fenced_blocks(page, "sh")) script += block;
  // This one is for another terminal, and must not take the usual port from a real daemon.
  const std::string serve = "bulkhead serve\n";
  script.erase(script.find(serve), serve.size());

  const Folder home;
  Launch user{
      .folder = source_dir(),
      .environment = {"HOME=" + home.path().string(), "XDG_STATE_HOME=", "CXXFLAGS=-O0",
                      fmt::format("PATH={}:{}", (prefix() / "bin").string(), std::getenv("PATH"))}};
  Process daemon(command({"serve", "--listen", "127.0.0.1:0"}), user);
  daemon.await_err(", with state in");
  user.environment.push_back("BULKHEAD_HOST=" + address_in(daemon.err()));

  const std::string shown = run_checked({"bash", "-ec", script}, user);
  CHECK_THAT(shown, has("the\t309\n") && has("uploaded 1 of") && has("libz.so.1"));
  CHECK_THAT(shown, has("\nHELLO!\n") && has("\nHELLO!\t1360014894\n"));
  CHECK(sorted_lines(read_file(home / ".local/state/bulkhead/data/wordcount/counts.tsv")) ==
        counts_by_coreutils());
}

TEST_CASE("the demo shows a word count and two builds of one soname, and cleans up") {
  const Folder temporary;
  const std::string shown = run_checked({source_dir() / "docs/examples/demo.sh", prefix()},
                                        {.environment = {"TMPDIR=" + temporary.path().string()}});
  CHECK_THAT(shown, has("the\t309"));
  CHECK_THAT(shown, has(R"({"library":"libunits 1","height":100,"unit":"ft"})"));
  CHECK_THAT(shown, has(R"({"library":"libunits 2","height":30.48,"unit":"m"})"));
  CHECK_THAT(shown, has("What to try next"));
  CHECK(fs::is_empty(temporary.path()));
}

TEST_CASE("the enriching bolt has 100 requests in flight, and loses none to dropped connections") {
  const Folder project;
  build_example("enrich", project);
  Process server({"python3", source_dir() / "tests/plugins/unsteady_server.py"});
  server.await_err("is the port");
  std::string keys;
  std::string expected;
  for (int i = 0; i < 1000; ++i) {
    keys += fmt::format("{}\n", i);
    expected += fmt::format("{0}\tvalue of {0}\n", i);
  }
  const Result result = bulkhead(
      {"run", ".", "--set", fmt::format("url=http://127.0.0.1:{}/", std::stoi(server.err()))},
      {keys, project.path(), {"no_proxy=127.0.0.1"}});
  CHECK(result.status == 0);
  CHECK(sorted_lines(result.out) == sorted_lines(expected));
}

TEST_CASE("the error rates of a followed access log come out by the minute") {
  const Folder project;
  build_example("error-rates", project);
  const auto line = [](const char* time, int status) {
    return fmt::format(R"(192.0.2.1 - - [02/Jan/2026:{}] "GET /a\"b HTTP/1.1" {} 5 "-" "curl")"
                       "\n",
                       time, status);
  };
  project.write("access.log", line("10:00:01 +0000", 200) + "rubbish\n" +
                                  line("10:01:05 +0000", 200) + line("11:00:59 +0100", 503) +
                                  line("10:03:00 +0000", 404));
  const Daemon daemon;
  daemon.submit(project.path(), {"--set", "logs=" + (project / "*.log").string()});
  const fs::path data = daemon.state() / "data/error-rates";
  CHECK(eventually([&] { return lines_of(read_file(data / "rates.jsonl")).size() == 2; }));
  std::ofstream(project / "access.log", std::ios::app) << line("10:00:00 +0000", 500);
  CHECK(eventually([&] { return lines_of(read_file(data / "odd.jsonl")).size() == 2; }));
  daemon.ask({"kill", "error-rates"});
  CHECK(lines_of(read_file(data / "rates.jsonl")) ==
        Strings{R"({"minute":"2026-01-02T10:00Z","requests":2,"errors":1,"rate":0.5})",
                R"({"minute":"2026-01-02T10:01Z","requests":1,"errors":0,"rate":0.0})"});
}

TEST_CASE("a plugin in C runs on the bare ABI") {
  const Folder project;
  copy_example("c-plugin", project);
  run_checked(
      {"cc", "-shared", "-fPIC", "-I", prefix() / "include", "upper.c", "-o", "libupper.so"},
      {.folder = project.path()});
  CHECK(bulkhead({"run", "."}, {"hello\n", project.path()}).out == "HELLO\n");
}

TEST_CASE("a plugin in Rust runs on the bare ABI") {
  const Folder project;
  copy_example("rust-plugin", project);
  run_checked({"/usr/bin/rustc", "--edition", "2021", "-O", "-D", "warnings", "--crate-type",
               "cdylib", "reverse.rs"},
              {.folder = project.path()});
  const Result result = bulkhead({"run", "."}, {"\xff\nhéllo\n", project.path()});
  CHECK(result.out == "olléh\n");
  CHECK_THAT(result.err, has("failed by \"reverse\": invalid utf-8"));
}

}  // namespace
}  // namespace bulkhead::test
