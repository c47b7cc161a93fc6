// The manual's pages on json-decode, aggregate and join: their commands print what they show.
#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

namespace bulkhead::test::built_in_pages_test {
namespace {

struct Exchange {
  std::string command;
  std::string shown;
};

std::vector<Exchange> exchanges_in(const std::string& page) {
  std::vector<Exchange> all;
  for (const std::string& block : fenced_blocks(page, "console")) {
    for (const std::string& line : lines_of(block)) {
      if (line.starts_with("$ ")) {
        all.push_back({line.substr(2)});
      } else if (all.back().command.ends_with('\\')) {
        all.back().command += '\n' + line;
      } else {
        all.back().shown += line + '\n';
      }
    }
  }
  return all;
}

/// In `shown`, three dots stand for any text.
bool matches(std::string_view shown, std::string_view printed) {
  constexpr std::string_view dots = "...";
  const std::size_t gap = shown.find(dots);
  if (gap == std::string_view::npos) return shown == printed;
  if (!printed.starts_with(shown.substr(0, gap))) return false;
  for (std::size_t at = gap; at <= printed.size(); ++at) {
    if (matches(shown.substr(gap + dots.size()), printed.substr(at))) return true;
  }
  return false;
}

void check_exchange(const Exchange& exchange, Launch launch) {
  launch.environment.insert(
      launch.environment.end(),
      {"LC_ALL=C", fmt::format("PATH={}:{}", (prefix() / "bin").string(), std::getenv("PATH"))});
  // These only look, at what a running topology may take a moment to do.
  const auto begins_it = [&](const char* start) { return exchange.command.starts_with(start); };
  const bool may_repeat = std::ranges::any_of(
      std::array{"sort", "tail", "bulkhead status", "bulkhead dead-letters"}, begins_it);
  Result result;
  eventually([&] {
    result = run({"bash", "-o", "pipefail", "-c", exchange.command}, launch);
    return !may_repeat || matches(exchange.shown, result.out);
  });
  INFO(exchange.command << '\n' << result.out << result.err);
  REQUIRE(matches(exchange.shown, result.out));
  CHECK((result.status != 0) == (count_of("error: ", exchange.shown) > 0));
}

TEST_CASE("the payments tutorial shows the example's files, and what its commands print") {
  const std::string page = read_file(source_dir() / "docs/payments.md");
  const fs::path example = source_dir() / "docs/examples/payments";
  CHECK(fenced_blocks(page, "yaml") == Strings{read_file(example / "topology.yaml")});
  CHECK(fenced_blocks(page, "json") ==
        Strings{read_file(example / "payments.jsonl"), read_file(example / "confirmations.jsonl")});

  const Folder home;
  const Daemon daemon;
  Launch user = daemon.launch();
  user.environment.push_back("HOME=" + home.path().string());
  user.folder = source_dir();
  const std::vector<Exchange> exchanges = exchanges_in(page);
  REQUIRE(exchanges.size() > 10);
  for (const Exchange& exchange : exchanges) {
    check_exchange(exchange, user);
    user.folder = home / "payments";
  }
}

TEST_CASE("the examples that open the built-ins' pages print what is shown") {
  const auto [name, file] = GENERATE(table<std::string, std::string>(
      {{"json-decode.md", "orders.yaml"}, {"aggregate-and-join.md", "totals.yaml"}}));
  const std::string page = read_file(source_dir() / "docs" / name);
  const Folder folder;
  folder.write(file, fenced_blocks(page, "yaml").at(0));
  check_exchange(exchanges_in(page).at(0), {.folder = folder.path()});
}

}  // namespace
}  // namespace bulkhead::test::built_in_pages_test
