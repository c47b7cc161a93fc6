#include "rows.hpp"

#include <bulkhead/json.hpp>
#include <charconv>
#include <nlohmann/json.hpp>

namespace bulkhead::builtins {
namespace {

using Json = nlohmann::ordered_json;

std::string_view text_of(const bh_value& value) { return {value.as.data, value.count}; }

template <class Number>
void append_number(std::string& row, Number number) {
  std::array<char, 32> digits{};
  row.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

void append_escaped(std::string& row, std::string_view text) {
  const auto is_special = [](char c) { return c == '\t' || c == '\n' || c == '\r' || c == '\\'; };
  // Without an early exit, the compiler can check many bytes at once.
  unsigned char any = 0;
  for (const char c : text) any |= static_cast<unsigned char>(is_special(c));
  if (any == 0) {
    row += text;
    return;
  }
  constexpr std::string_view special = "\t\n\r\\";
  for (const char c : text) {
    if (is_special(c)) row += '\\';
    row += is_special(c) ? "tnr\\"[special.find(c)] : c;
  }
}

}  // namespace

std::string json_text(const Value& value) { return to_json<Json>(value.raw()).dump(); }

void append_tsv(std::string& row, const Tuple& tuple) {
  for (std::size_t i = 0; i < tuple.size(); ++i) {
    const bh_value& value = tuple.raw().values[i];
    if (i > 0) row += '\t';
    if (value.type == BH_STRING || value.type == BH_BYTES) {
      append_escaped(row, text_of(value));
    } else if (value.type == BH_INTEGER) {
      append_number(row, value.as.integer);
    } else if (value.type == BH_DOUBLE) {
      append_number(row, value.as.real);
    } else if (value.type == BH_NULL) {
      row += "\\N";
    } else {
      append_escaped(row, json_text(Value(value)));
    }
  }
}

void append_json(std::string& row, const Tuple& tuple) {
  Json object = Json::object();
  for (std::size_t i = 0; i < tuple.size(); ++i)
    object[tuple.field(i)] = to_json<Json>(tuple.raw().values[i]);
  row += object.dump();
}

}  // namespace bulkhead::builtins
