#include "daemon/repository/aws_profile_file.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/nowide/utf/convert.hpp>
#include <sstream>

#include "daemon/bundle/digest.hpp"

namespace bulkhead::repository {
namespace {

constexpr std::size_t largest_profile_file = 4 << 20;
constexpr std::string_view blanks = " \t";

/// As UTF-8 without a byte order mark. PowerShell's `>` writes UTF-16.
std::string decode_text(const std::string& bytes) {
  const bool is_little_endian = bytes.starts_with("\xFF\xFE");
  if (!is_little_endian && !bytes.starts_with("\xFE\xFF"))
    return bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  std::u16string units;
  for (std::size_t i = 2; i + 1 < bytes.size(); i += 2) {
    const auto first = static_cast<unsigned char>(bytes[i]);
    const auto second = static_cast<unsigned char>(bytes[i + 1]);
    units += static_cast<char16_t>(is_little_endian ? second << 8 | first : first << 8 | second);
  }
  return boost::nowide::utf::convert_string<char>(units.data(), units.data() + units.size());
}

/// With "\n" for each kind of line end. Empty if there is no such file.
std::string read_text(const std::filesystem::path& path) {
  std::error_code unreadable;  // Opening the file reports it.
  const std::filesystem::file_type type = std::filesystem::status(path, unreadable).type();
  if (type == std::filesystem::file_type::not_found) return {};
  if (type == std::filesystem::file_type::fifo)
    throw std::runtime_error(path.string() + " is a pipe; give a file, which can be read again");
  std::string bytes;
  bundle::read_pieces(path, [&](std::string_view piece) {
    bytes += piece;
    if (bytes.size() > largest_profile_file)
      throw std::runtime_error(path.string() + " is over 4 MiB, too large for a file of profiles");
  });
  std::string text = decode_text(bytes);
  boost::replace_all(text, "\r\n", "\n");
  boost::replace_all(text, "\r", "\n");
  return text;
}

/// A comment starts a line or follows a blank, so a key may have `#` and `;` in it.
std::string without_comment(const std::string& line) {
  std::size_t mark = line.find_first_of("#;");
  while (mark != std::string::npos && mark > 0 && blanks.find(line[mark - 1]) == std::string::npos)
    mark = line.find_first_of("#;", mark + 1);
  return boost::trim_copy(line.substr(0, mark));
}

std::string unquoted(std::string text) {
  boost::trim(text);
  const bool is_quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

/// Turns ` profile  "a b" ` into `profile a b`.
std::string section_name(std::string inside) {
  boost::trim(inside);
  const std::size_t blank = inside.find_first_of(blanks);
  const std::string kind = inside.substr(0, blank);
  if (blank == std::string::npos || (kind != "profile" && kind != "services"))
    return unquoted(inside);
  return kind + ' ' + unquoted(inside.substr(blank));
}

}  // namespace

AwsProfileFile::AwsProfileFile(const std::filesystem::path& path) {
  std::istringstream lines(read_text(path));
  Settings* settings = nullptr;
  // The last setting without a value. Lines that are indented further are nested in it.
  std::string parent;
  std::size_t parent_indent = 0;
  int number = 0;
  const auto fault = [&](std::string_view text) {
    return std::runtime_error(fmt::format("{}:{}: {}", path.string(), number, text));
  };
  for (std::string raw; std::getline(lines, raw);) {
    ++number;
    const std::string line = without_comment(raw);
    if (line.empty()) continue;
    if (line.front() == '[') {
      const std::size_t end = line.find(']');
      if (end == std::string::npos) throw fault("the profile's name lacks its closing ]");
      settings = &sections_[section_name(line.substr(1, end - 1))];
      parent.clear();
      continue;
    }
    const std::size_t separator = line.find_first_of("=:");
    if (separator == std::string::npos)
      throw fault("expected [PROFILE], or NAME = VALUE on one line");
    if (settings == nullptr) throw fault("a setting needs a line such as [default] above it");
    std::string name = boost::to_lower_copy(boost::trim_copy(line.substr(0, separator)));
    const std::string value = unquoted(line.substr(separator + 1));
    const std::size_t indent = raw.find_first_not_of(blanks);
    if (!parent.empty() && indent > parent_indent) {
      name = fmt::format("{}.{}", parent, name);
    } else {
      parent = value.empty() ? name : "";
      parent_indent = indent;
    }
    if (value.empty()) {
      settings->erase(name);
    } else {
      (*settings)[name] = value;
    }
  }
}

const AwsProfileFile::Settings* AwsProfileFile::section(const std::string& name) const {
  const auto found = sections_.find(name);
  return found == sections_.end() ? nullptr : &found->second;
}

}  // namespace bulkhead::repository
