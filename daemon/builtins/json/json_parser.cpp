#include "json_parser.hpp"

#include <charconv>
#include <cstring>

namespace bulkhead::builtins {
namespace {

constexpr std::size_t first_capacity = 4096;

bool is_long_integer(std::string_view token) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(token.begin(), token.end(), number);
  return error == std::errc::result_out_of_range && end == token.end();
}

/// simdjson refuses a text with an integer past 64 bits, which is valid JSON. This makes doubles of
/// those.
std::string with_long_integers_as_doubles(std::string_view text) {
  std::string changed;
  for (std::size_t at = 0; at < text.size();) {
    std::size_t end = at + 1;
    if (text[at] == '"') {
      while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
      ++end;
    } else {
      end = std::max(end, text.find_first_not_of("0123456789+-.eE", at));
    }
    const std::string_view token = text.substr(at, end - at);
    changed += token;
    if (is_long_integer(token)) changed += ".0";
    at += token.size();
  }
  return changed;
}

const char* describe_syntax_error(simdjson::error_code error) {
  switch (error) {
    case simdjson::STRING_ERROR:
      return "a string has an invalid escape";
    case simdjson::UNESCAPED_CHARS:
      return "a string has a control character that is not escaped";
    case simdjson::UNCLOSED_STRING:
      return "a string is not closed";
    case simdjson::T_ATOM_ERROR:
    case simdjson::F_ATOM_ERROR:
    case simdjson::N_ATOM_ERROR:
      return "a word is not true, false or null";
    case simdjson::NUMBER_ERROR:
      return "a number is malformed, or too large for a double";
    case simdjson::UTF8_ERROR:
      return "it is not UTF-8";
    case simdjson::TAPE_ERROR:
      return "a bracket, comma, colon or value is missing or out of place";
    default:
      return simdjson::error_message(error);
  }
}

/// For what other programs write, and take for JSON lines.
const char* advise_on_syntax(std::string_view text) {
  const std::size_t last = text.find_last_not_of(" \t\r\n");
  if (last != std::string_view::npos &&
      std::string_view("[{,").find(text[last]) != std::string_view::npos)
    return "; each record must be one whole JSON value, on one line of a file";
  for (const char* word : {":NaN", ": NaN", "Infinity,", "Infinity}"}) {
    if (text.find(word) != std::string_view::npos) return "; JSON has no NaN or Infinity";
  }
  return "";
}

}  // namespace

JsonParser::JsonParser(std::size_t most_bytes) : most_bytes_(most_bytes) {
  // simdjson counts the document itself as a level.
  if (parser_.allocate(first_capacity, most_levels + 1) != simdjson::SUCCESS)
    throw std::bad_alloc();
}

bool JsonParser::parse(std::string_view text, simdjson::dom::element& root) {
  has_rounded_integers_ = false;
  size_ = text.size();
  if (size_ > most_bytes_) return false;
  parse_padded(text, root);
  // Releases of simdjson differ in their error code for a long integer.
  if (error_ != simdjson::SUCCESS) [[unlikely]] {
    const std::string changed = with_long_integers_as_doubles(text);
    has_rounded_integers_ = changed.size() != text.size();
    if (has_rounded_integers_) parse_padded(changed, root);
  }
  // That is no fault of the text's.
  if (error_ == simdjson::MEMALLOC) throw std::bad_alloc();
  return error_ == simdjson::SUCCESS;
}

[[gnu::flatten]] void JsonParser::parse_padded(std::string_view text,
                                               simdjson::dom::element& root) {
  const std::size_t needed = text.size() + simdjson::SIMDJSON_PADDING;
  if (padded_.size() < needed) padded_.resize(needed);
  std::memcpy(padded_.data(), text.data(), text.size());
  error_ = parser_.parse(padded_.data(), text.size(), false).get(root);
}

std::string JsonParser::failure() const {
  if (size_ > most_bytes_) {
    return "the text has " + std::to_string(size_) +
           " bytes, which is over the limit maxBytes=" + std::to_string(most_bytes_);
  }
  if (error_ == simdjson::DEPTH_ERROR)
    return "the JSON's nesting is over the limit of " + std::to_string(most_levels) + " levels";
  return std::string("not valid JSON: ") + describe_syntax_error(error_) +
         advise_on_syntax({padded_.data(), size_});
}

}  // namespace bulkhead::builtins
