#include <bulkhead/testing.hpp>
#include <iostream>

int main() try {
  bulkhead::testing::BoltHarness shout("shout", {"line"});
  shout.set("suffix", "?");
  shout.feed("hello");
  shout.feed("");

  const auto rows = shout.emitted();
  if (rows.size() == 1 && rows[0].get<std::string>("line") == "HELLO?") return 0;
  std::cerr << "expected one row, HELLO?\n";
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
