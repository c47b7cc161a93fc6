// simdjson with no engine, on one thread: simdjson_loop FILE LINES
// It parses each line where it lies, and looks up three members. It does not read the timestamp.
#include <simdjson.h>

#include <iostream>

#include "outcome.hpp"

namespace bench {
namespace {

void parse_payments(const std::string& path, std::int64_t amount) {
  const simdjson::padded_string file = simdjson::padded_string::load(path);
  const std::string_view text = file;
  std::vector<std::string_view> lines;
  for (std::size_t at = 0; at < text.size(); at += lines.back().size() + 1)
    lines.push_back(text.substr(at, text.find('\n', at) - at));

  simdjson::dom::parser parser;
  Outcome outcome;
  const std::int64_t began = nanoseconds();
  for (std::int64_t left = amount; left > 0; left -= static_cast<std::int64_t>(lines.size())) {
    for (const std::string_view line : lines) {
      const simdjson::dom::object payment = parser.parse(line.data(), line.size(), false);
      const std::string_view card = payment["card"];
      const std::int64_t paid = payment["amount"];
      if (payment["at"].is_string()) outcome.add_number(card.size() + paid);
    }
  }
  std::cout << "began=" << began << '\n' << outcome.report(nanoseconds()) << '\n';
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) try {
  if (count != 3) throw std::runtime_error("usage: simdjson_loop FILE LINES");
  bench::parse_payments(arguments[1], std::stoll(arguments[2]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
