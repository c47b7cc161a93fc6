#include "rows.hpp"

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>

namespace bulkhead::builtins {
namespace {

using Json = nlohmann::ordered_json;

std::string_view text_of(const bh_value& value) { return {value.as.data, value.count}; }

template <class Number>
void append_number(std::string& row, Number number) {
  std::array<char, 32> digits{};
  row.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

bool is_json_string(const bh_value& value) {
  if (value.type != BH_STRING) return false;
  try {
    return !Json(text_of(value)).dump().empty();
  } catch (const Json::type_error&) {
    return false;
  }
}

Json to_json(const bh_value& value);

Json map_to_json(const bh_value& map) {
  Json object = Json::object();
  Json pairs = Json::array();
  for (const bh_value* at = map.as.items; at != map.as.items + 2 * std::size_t{map.count};
       at += 2) {
    pairs.push_back(Json::array({to_json(at[0]), to_json(at[1])}));
    if (is_json_string(at[0]) && !text_of(at[0]).starts_with('$'))
      object[text_of(at[0])] = pairs.back()[1];
  }
  return object.size() == pairs.size() ? object : Json{{"$pairs", pairs}};
}

/// What JSON has no form for becomes an object whose one key starts with a dollar sign.
Json to_json(const bh_value& value) {
  std::string text;
  switch (value.type) {
    case BH_BOOL:
      return value.as.integer != 0;
    case BH_INTEGER:
      return value.as.integer;
    case BH_DOUBLE:
      if (std::isfinite(value.as.real)) return value.as.real;
      append_number(text, value.as.real);
      return {{"$double", text}};
    case BH_STRING:
    case BH_BYTES:
      if (is_json_string(value)) return text_of(value);
      for (const unsigned char byte : text_of(value)) {
        for (const int digit : {byte >> 4, byte & 15}) text += "0123456789abcdef"[digit];
      }
      return {{"$hex", text}};
    case BH_LIST: {
      Json list = Json::array();
      for (const bh_value& item : std::span(value.as.items, value.count))
        list.push_back(to_json(item));
      return list;
    }
    case BH_MAP:
      return map_to_json(value);
    default:
      return nullptr;
  }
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
      append_escaped(row, to_json(value).dump());
    }
  }
}

void append_json(std::string& row, const Tuple& tuple) {
  Json object = Json::object();
  for (std::size_t i = 0; i < tuple.size(); ++i)
    object[tuple.field(i)] = to_json(tuple.raw().values[i]);
  row += object.dump();
}

}  // namespace bulkhead::builtins
