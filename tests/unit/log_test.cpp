#include "daemon/logs/log_file.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

namespace bulkhead::logs {
namespace {

test::Strings read_texts(LogReader& reader) {
  std::string all;
  for (std::string piece = reader.read(); !piece.empty(); piece = reader.read()) all += piece;
  test::Strings texts;
  for (const std::string& line : test::lines_of(all))
    texts.push_back(parse(line).value_or(ParsedLine{}).entry.text);
  return texts;
}

test::Strings write_numbers(LogFile& log, int from, int to) {
  test::Strings written;
  for (int i = from; i < to; ++i) log.write({"info", written.emplace_back(std::to_string(i))});
  return written;
}

TEST_CASE("a reader follows a log across rotations, with no line lost or repeated") {
  const test::Folder folder;
  LogFile log(folder.path(), 1000);
  LogReader reader(folder.path(), std::nullopt);
  for (int from = 0; from < 500; from += 50) {
    const test::Strings written = write_numbers(log, from, from + 50);
    CHECK(read_texts(reader) == written);
  }
  CHECK(test::files_below(folder.path()).size() == 5);
}

TEST_CASE("a reader that has been overtaken says so") {
  const test::Folder folder;
  LogFile log(folder.path(), 1000);
  LogReader reader(folder.path(), std::nullopt);
  write_numbers(log, 0, 500);
  const test::Strings texts = read_texts(reader);
  CHECK(std::ranges::count(texts, "this reader fell behind, and may have missed lines here") == 1);
  CHECK(texts.back() == "499");
}

TEST_CASE("the tail of a log may begin in an older file") {
  const test::Folder folder;
  LogFile log(folder.path(), 1000);
  const test::Strings written = write_numbers(log, 0, 60);
  const std::size_t lines = GENERATE(0, 1, 45, 60, 61);
  LogReader reader(folder.path(), lines);
  CHECK(read_texts(reader) ==
        test::Strings(written.end() - std::min(lines, written.size()), written.end()));
}

TEST_CASE("every line of an entry has the prefix, and no control character") {
  const test::Strings lines =
      test::lines_of(format({"warn", "a\r\n\33[2J\xc2\x9b] é\t{}", "count:1"}));
  REQUIRE(lines.size() == 2);
  CHECK(lines[0].ends_with("Z WARN  [count:1] a\\x0d"));
  CHECK(lines[1].ends_with("Z WARN  [count:1] \\x1b[2J\\u009b] é\t{}"));
}

}  // namespace
}  // namespace bulkhead::logs
