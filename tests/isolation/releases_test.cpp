// Two real releases of one library in one worker: Debian's, and another from conda-forge.
#include "tests/isolation/together.hpp"
#include "tests/support/catch.hpp"

namespace bulkhead::test {
namespace {

TEST_CASE("two releases of a library work side by side, and each plugin gets its own") {
  const auto [name, other] =
      GENERATE(table<std::string, std::string>({{"zlib", "1.3.1"},
                                                {"sqlite", "3.46.0"},
                                                {"openssl", "3.3."},
                                                {"protobuf", "3020003"},
                                                {"libstdcxx", "GLIBCXX_3.4.32 or later"}}));
  const std::string stem = "libraries/libexercise-" + name;
  const auto [result, rows] = run_together({stem + ".so", stem + "-other.so"}, "exercise");
  CAPTURE(name, result.err, rows[0], rows[1]);
  CHECK(result.status == 0);
  REQUIRE((rows[0].size() == 6 && rows[1].size() == 6));
  CHECK(rows[1][0].starts_with(other));
  CHECK_FALSE(rows[0][0].starts_with(other));
}

TEST_CASE("a plugin that needs a newer libstdc++ than the node's runs, where plain dlopen fails") {
  const Daemon daemon;
  const Folder folder;
  const fs::path yaml = folder.write(
      "t.yaml",
      chain("t", {"libraries/libexercise-libstdcxx-other.so"},
            {"id: file-lines, config: {path: '" + folder.write("in", "x\n").string() + "'}",
             "id: exercise", "id: log"}));
  daemon.submit(yaml);
  daemon.await_log("t", "GLIBCXX_3.4.32 or later");
  CHECK_THAT(bulkhead({"run", yaml, "--no-isolation"}).err, has("GLIBCXX_3.4.32' not found"));
}

}  // namespace
}  // namespace bulkhead::test
