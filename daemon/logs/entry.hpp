// One line of a log: "2026-01-02T03:04:05.678Z INFO  [count:0] text".
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace bulkhead::logs {

struct Entry {
  std::string level;  ///< debug, info, warn or error
  std::string text;
  std::string source = "bulkhead";  ///< or "ID:TASK" for a component, "stdout", "stderr"

  [[nodiscard]] bool is_from_bulkhead() const { return source == "bulkhead"; }
  /// The two halves of "ID:TASK". Both are empty for any other source.
  [[nodiscard]] std::pair<std::string, std::string> component_and_task() const;
};

/// One line for each line of the text, each with the full prefix, so that no text can pose as
/// another's. `topology` goes before the source where several share one output.
std::string format(const Entry& entry, std::string_view topology = {});

struct ParsedLine {
  std::string time;
  Entry entry;
};

std::optional<ParsedLine> parse(std::string_view line);

/// Spells out control characters other than tab and LF, which could drive a terminal.
std::string printable(std::string_view text);

/// Whether escape sequences for colour are welcome on that descriptor.
bool wants_colour(int descriptor);
/// Formatted lines, with their times dimmed and their levels coloured.
std::string coloured(std::string_view lines);

}  // namespace bulkhead::logs
