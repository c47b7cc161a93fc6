#include "csv.hpp"

#include <algorithm>
#include <cmath>

#include "../rows.hpp"

namespace bulkhead::builtins {
namespace {

/// Such as -12 or -0.5, which a spreadsheet reads as a number.
bool is_negative_decimal(std::string_view text) {
  return text.size() > 1 && text.front() == '-' && text.back() != '.' &&
         text.find_first_not_of("0123456789.", 1) == std::string_view::npos &&
         std::ranges::count(text, '.') <= 1;
}

bool looks_like_formula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  // Some spreadsheets trim a cell first, and drop its control characters.
  const auto start = std::ranges::find_if(text, [](unsigned char c) { return c > ' '; });
  if (start == text.end()) return false;
  return *start == '=' || *start == '+' || *start == '@' ||
         (*start == '-' && !is_negative_decimal(text));
}

/// A semicolon and a tab separate cells in some spreadsheets.
bool needs_csv_quotes(char c) {
  return c == ',' || c == '"' || c == '\n' || c == '\r' || c == ';' || c == '\t';
}

}  // namespace

void append_csv_text(std::string& row, std::string_view text, Formulas formulas) {
  const bool escapes = formulas == Formulas::escape && looks_like_formula(text);
  // An empty cell without quotes is null, and a line with only \. would end a COPY.
  if (!escapes && !text.empty() && text != "\\." && std::ranges::none_of(text, needs_csv_quotes)) {
    row += text;
    return;
  }
  row += escapes ? "\"'" : "\"";
  for (const char c : text) row.append(c == '"' ? 2 : 1, c);
  row += '"';
}

void append_csv_value(std::string& row, const bh_value& value, Formulas formulas) {
  if (value.type == BH_STRING || value.type == BH_BYTES) {
    append_csv_text(row, {value.as.data, value.count}, formulas);
  } else if (value.type == BH_INTEGER) {
    append_number(row, value.as.integer);
  } else if (value.type == BH_DOUBLE && std::isfinite(value.as.real)) {
    append_number(row, value.as.real);
  } else if (value.type == BH_DOUBLE) {
    const double real = value.as.real;
    append_csv_text(row, std::isnan(real) ? "nan" : real > 0 ? "inf" : "-inf", formulas);
  } else if (value.type != BH_NULL) {
    append_csv_text(row, json_text(Value(value)), formulas);
  }
}

std::size_t size_of_whole_csv_rows(std::string_view text) {
  std::size_t size = 0;
  bool is_quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') is_quoted = !is_quoted;
    if (text[i] == '\n' && !is_quoted) size = i + 1;
  }
  return size;
}

}  // namespace bulkhead::builtins
