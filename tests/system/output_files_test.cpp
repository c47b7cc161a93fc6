// file-sink when something else renames, deletes or truncates its file.
#include "tests/system/copying.hpp"

namespace bulkhead::test {
namespace {

TEST_CASE("file-sink goes on in a new file when its own is renamed, also across a kill") {
  Copying job("path: in");
  job.log("in", 50);
  REQUIRE(job.batch().status == 0);
  job.start();
  job.rename("out", "out.1");
  if (GENERATE(false, true)) job.write("out", "");
  const Strings earlier = std::exchange(job.expected, {});
  job.log("in", 50);
  job.require_each_line_once();
  job.stop(GENERATE(SIGINT, SIGKILL));
  job.log("in", 50);
  REQUIRE(job.batch().status == 0);
  CHECK(lines_of(read_file(job / "out.1")) == earlier);
  job.require_each_line_once();
}

TEST_CASE("file-sink warns that rows on stdout may repeat after a crash, and not before") {
  Copying job("path: in");
  std::string yaml = read_file(job / "t.yaml");
  job.write("t.yaml", yaml.replace(yaml.find("path: out"), 9, "path: '-'"));
  job.log("in", 5);
  CHECK_THAT(job.batch().err, !has("may be repeated"));
  job.start();
  job.log("in", 5);
  REQUIRE(eventually([&] { return lines_of(job.process().out()).size() == 5; }));
  job.stop(SIGKILL);
  CHECK_THAT(job.batch().err, has("stdout cannot be truncated"));
}

TEST_CASE("after a crash, file-sink takes its rows back from a renamed file and from the new one") {
  Copying job("path: in");
  job.log("in", 50);
  REQUIRE(job.batch().status == 0);
  const std::string checkpointed = read_file(job / "out");
  job.configure("path: in", 1, "1h");
  job.start();
  job.log("in", 20);
  job.require_each_line_once();
  job.rename("out", "out.1");
  job.log("in", 20);
  REQUIRE(eventually([&] { return job.rows().size() == 20; }));
  job.stop(SIGKILL);
  const bool is_compressed = GENERATE(false, true);
  if (is_compressed) job.compress("out.1");
  CHECK(count_of("may be repeated", job.batch().err) == (is_compressed ? 1 : 0));
  if (!is_compressed) CHECK(read_file(job / "out.1") == checkpointed);
  job.expected.erase(job.expected.begin(), job.expected.begin() + 50);
  job.require_each_line_once();
}

TEST_CASE("after a crash, file-sink cuts nothing off a file that somebody has put in its place") {
  Copying job("path: in");
  job.log("in", 5);
  job.start();
  job.stop(SIGKILL);
  job.write("other", "not written by the sink\n");
  job.rename("other", "out");
  CHECK_THAT(job.batch().err, has("is not the file of the checkpoint"));
  CHECK(job.rows().at(0) == "not written by the sink");
}

TEST_CASE("rows that were not acked when their file was deleted are written again") {
  Copying job("path: in");
  job.log("in", 50);
  REQUIRE(job.batch().status == 0);
  job.configure("path: in", 1, "1h");
  job.start();
  job.log("in", 20);
  job.require_each_line_once();
  fs::remove(job / "out");
  job.expected.erase(job.expected.begin(), job.expected.begin() + 50);
  if (GENERATE(false, true)) job.log("in", 20);
  CHECK_THAT(job.stop(), has("out was deleted or replaced"));
  REQUIRE(job.batch().status == 0);
  job.require_each_line_once();
}

TEST_CASE("file-sink writes no hole into a file that was truncated, and says so") {
  Copying job("path: in");
  job.log("in", 50);
  REQUIRE(job.batch().status == 0);
  job.start();
  fs::resize_file(job / "out", 0);
  job.expected.clear();
  job.log("in", 80);
  job.require_each_line_once();
  CHECK_THAT(job.stop(), has("out was truncated"));
}

}  // namespace
}  // namespace bulkhead::test
