#include "config/properties.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "config/node_json.hpp"
#include "config/text_file.hpp"

namespace bulkhead::config {
namespace {

constexpr std::string_view property_blanks = " \t\f";

std::string_view without_leading_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(property_blanks), text.size()));
}

bool ends_in_open_escape(std::string_view text) {
  const std::size_t backslashes = text.size() - (text.find_last_not_of('\\') + 1);
  return backslashes % 2 == 1;
}

std::string_view without_trailing_blanks(std::string_view text) {
  const std::size_t end = text.find_last_not_of(property_blanks) + 1;
  return text.substr(0, ends_in_open_escape(text.substr(0, end)) ? end + 1 : end);
}

class PropertiesReader {
 public:
  PropertiesReader(std::string_view text, const std::string& file_name)
      : rest_(text), where_{std::make_shared<const std::string>(file_name), 0, 1} {
    if (rest_.starts_with(byte_order_mark)) rest_.remove_prefix(byte_order_mark.size());
  }

  std::vector<std::string> read_into(Variables& variables) {
    while (!rest_.empty()) {
      where_.line = lines_read_ + 1;
      const std::string entry = next_entry();
      if (entry.empty()) continue;
      if (!is_utf8(entry) || entry.find('\0') != std::string::npos)
        faults_.fatal(where_, "this line is not valid UTF-8", "save the file as UTF-8");
      add(entry, variables);
    }
    faults_.raise();
    return warnings_;
  }

 private:
  std::string_view next_line() {
    const std::size_t end = std::min(rest_.find_first_of("\r\n"), rest_.size());
    const std::string_view line = rest_.substr(0, end);
    rest_.remove_prefix(end);
    if (rest_.starts_with('\r')) rest_.remove_prefix(1);
    if (rest_.starts_with('\n')) rest_.remove_prefix(1);
    ++lines_read_;
    return without_leading_blanks(line);
  }

  /// A line with those that continue it. It is empty for a blank line or a comment.
  std::string next_entry() {
    std::string_view line = next_line();
    if (line.starts_with('#') || line.starts_with('!')) return {};
    std::string entry;
    while (ends_in_open_escape(line)) {
      entry += line.substr(0, line.size() - 1);
      line = next_line();
    }
    return entry.append(line);
  }

  void add(std::string_view entry, Variables& variables) {
    constexpr std::string_view key_ends = "=: \t\f";
    std::size_t key_size = 0;
    while (key_size < entry.size() && key_ends.find(entry[key_size]) == std::string_view::npos)
      key_size += entry[key_size] == '\\' ? 2 : 1;
    std::string_view value = without_leading_blanks(entry.substr(key_size));
    if (value.starts_with('=') || value.starts_with(':'))
      value = without_leading_blanks(value.substr(1));
    const std::string key = unescaped(entry.substr(0, key_size));
    variables[key] = unescaped(without_trailing_blanks(value));
  }

  /// The text does not end in the middle of an escape, since that would have continued its line.
  std::string unescaped(std::string_view text) {
    constexpr std::string_view letters = "tnrf";
    constexpr std::string_view controls = "\t\n\r\f";
    constexpr std::string_view special = "\\=:#! \t\f";
    std::string plain;
    while (!text.empty()) {
      if (text.starts_with("\\u")) {
        plain += take_unicode_escapes(text);
      } else if (text.starts_with('\\')) {
        const std::size_t letter = letters.find(text[1]);
        const bool is_control = letter != std::string_view::npos;
        if (!is_control && special.find(text[1]) == std::string_view::npos) warn_of_backslash();
        plain += is_control ? controls[letter] : text[1];
        text.remove_prefix(2);
      } else {
        plain += text.front();
        text.remove_prefix(1);
      }
    }
    return plain;
  }

  /// Takes all that follow each other, since two of them may make one character. JSON has the same
  /// escapes.
  std::string take_unicode_escapes(std::string_view& text) {
    constexpr std::size_t escape_size = 6;
    std::string escapes;
    while (text.starts_with("\\u")) {
      escapes += text.substr(0, escape_size);
      text.remove_prefix(std::min(escape_size, text.size()));
    }
    const auto parsed = nlohmann::json::parse('"' + escapes + '"', nullptr, false);
    if (parsed.is_string()) return parsed;
    faults_.error(where_, "\\u must be followed by the four hexadecimal digits of a character",
                  "write \\\\ for a backslash");
    return {};
  }

  void warn_of_backslash() {
    std::string warning = fmt::format(
        "line {}: a backslash that escapes nothing is dropped, as in Java; write \\\\ to keep it",
        where_.line);
    if (warnings_.empty() || warnings_.back() != warning) warnings_.push_back(std::move(warning));
  }

  std::string_view rest_;
  int lines_read_ = 0;
  Location where_;  ///< of the entry that is being read
  Diagnostics faults_;
  std::vector<std::string> warnings_;
};

}  // namespace

std::vector<std::string> read_properties(std::string_view text, const std::string& file_name,
                                         Variables& variables) {
  return PropertiesReader(text, file_name).read_into(variables);
}

}  // namespace bulkhead::config
