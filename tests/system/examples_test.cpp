// The projects under docs/examples, built against the install as a user would.
#include <csignal>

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
  const Result result = bulkhead({"run", "."}, {"héllo\n\xff\n", project.path()});
  CHECK(result.out == "olléh\n");
  CHECK_THAT(result.err, has("failed by \"reverse\": invalid utf-8"));
}

}  // namespace
}  // namespace bulkhead::test
