// Bolts that turn lines into rows with typed fields, for the sinks.
#include <bulkhead/bulkhead.hpp>
#include <cmath>

namespace {

using namespace bulkhead;

std::string from_hex(std::string_view digits) {
  std::string bytes;
  for (std::size_t at = 0; at + 1 < digits.size(); at += 2)
    bytes += static_cast<char>(std::stoi(std::string(digits.substr(at, 2)), nullptr, 16));
  return bytes;
}

/// A line is a number, and may go on with a space and a text in hexadecimal.
class Numbered : public Bolt {
  void execute(const Tuple& input, Collector& out) override {
    const auto line = input.get<std::string>("line");
    const std::size_t space = line.find(' ');
    out.emit(std::stoll(line),
             space == std::string::npos ? "row " + line : from_hex(line.substr(space + 1)));
  }
};
BULKHEAD_BOLT(Numbered, "numbered", "n", "user");

/// Emits the same row for each line.
class EveryKind : public Bolt {
  void execute(const Tuple& /*input*/, Collector& out) override {
    const std::vector<std::optional<std::string>> list{"a\"b\\", std::nullopt, "NULL"};
    out.emit(nullptr, true, -7, 100000.0, -INFINITY, 1'700'000'000'123, Bytes{{"\0\xff", 2}}, list,
             std::map<std::string, int>{{"k", 1}});
  }
};
BULKHEAD_BOLT(EveryKind, "every-kind", "nothing", "flag", "whole", "real", "low", "at", "bytes",
              "list", "odd \"name\"");

/// Emits each line with its count when the input ends.
class Totals : public Bolt {
  void prepare(Context& context) override { counts_ = context.table<std::string, int>("counts"); }
  void execute(const Tuple& input, Collector& /*out*/) override {
    const auto line = input.get<std::string>("line");
    counts_.set(line, counts_.get(line) + 1);
  }
  void finish(Collector& out) override {
    counts_.for_each([&](const std::string& line, int count) { out.emit(line, count); });
  }

  Table<std::string, int> counts_;
};
BULKHEAD_BOLT(Totals, "totals", "user", "n");

}  // namespace
