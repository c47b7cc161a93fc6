#include "values.hpp"

#include <charconv>
#include <cmath>

#include "../rows.hpp"

namespace bulkhead::builtins::postgres {
namespace {

constexpr std::size_t longest_number = 40;

template <class... Arguments>
std::string_view number_text(std::string& buffer, Arguments... arguments) {
  if (buffer.size() < longest_number) buffer.resize(longest_number);
  char* start = buffer.data();
  return {start, std::to_chars(start, start + longest_number, arguments...).ptr};
}

std::string_view real_text(double real, std::string& buffer) {
  if (std::isnan(real)) return "NaN";
  if (std::isinf(real)) return real > 0 ? "Infinity" : "-Infinity";
  // An integer column takes 100000, and not 1e+05.
  const bool is_whole = std::abs(real) < 1e19 && real == std::trunc(real);
  return is_whole ? number_text(buffer, real, std::chars_format::fixed) : number_text(buffer, real);
}

std::string_view time_text(std::int64_t milliseconds, std::string& buffer) {
  using namespace std::chrono;
  constexpr sys_days first = year{1} / 1 / 1;
  constexpr sys_days end = year{10000} / 1 / 1;
  const sys_time<std::chrono::milliseconds> time{std::chrono::milliseconds(milliseconds)};
  if (time < first || time >= end) {
    throw UnfitValue(std::to_string(milliseconds) +
                     " milliseconds since 1970 is not within the years 1 to 9999");
  }
  const sys_days day = floor<days>(time);
  const year_month_day date(day);
  const hh_mm_ss clock(time - day);
  buffer = "0000-00-00 00:00:00.000+00";
  const auto put_before = [&](std::size_t at, std::int64_t number) {
    for (; number > 0; number /= 10) buffer[--at] = static_cast<char>('0' + number % 10);
  };
  put_before(4, static_cast<int>(date.year()));
  put_before(7, static_cast<unsigned>(date.month()));
  put_before(10, static_cast<unsigned>(date.day()));
  put_before(13, clock.hours().count());
  put_before(16, clock.minutes().count());
  put_before(19, clock.seconds().count());
  put_before(23, clock.subseconds().count());
  return buffer;
}

std::string hex_text(std::string_view bytes) {
  std::string text = "\\x";
  for (const unsigned char byte : bytes) {
    for (const int digit : {byte >> 4, byte & 15}) text += "0123456789abcdef"[digit];
  }
  return text;
}

/// `element` is the kind of the array's elements.
void append_array(std::string& text, ColumnKind element, const bh_value& list) {
  std::string buffer;
  text += '{';
  for (std::size_t i = 0; i < list.count; ++i) {
    const bh_value& item = list.as.items[i];
    if (i > 0) text += ',';
    if (item.type == BH_NULL) {
      text += "NULL";
    } else if (item.type == BH_LIST) {
      append_array(text, element, item);
    } else {
      text += '"';
      for (const char c : text_for({element}, item, buffer)) {
        if (c == '"' || c == '\\') text += '\\';
        text += c;
      }
      text += '"';
    }
  }
  text += '}';
}

}  // namespace

ColumnKind kind_with_output(std::string_view function) {
  if (function == "byteaout") return ColumnKind::bytes;
  const bool is_time =
      function == "timestamptz_out" || function == "timestamp_out" || function == "date_out";
  return is_time ? ColumnKind::time : ColumnKind::other;
}

std::string_view text_for(ColumnType type, const bh_value& value, std::string& buffer) {
  if (type.is_array && value.type == BH_LIST) {
    buffer.clear();
    append_array(buffer, type.kind, value);
    return buffer;
  }
  const ColumnKind kind = type.is_array ? ColumnKind::other : type.kind;
  if (kind == ColumnKind::bytes) {
    const bool is_text = value.type == BH_STRING || value.type == BH_BYTES;
    buffer = hex_text(is_text ? std::string_view(value.as.data, value.count)
                              : text_for({}, value, buffer));
    return buffer;
  }
  switch (value.type) {
    case BH_BOOL:
      return value.as.integer != 0 ? "true" : "false";
    case BH_INTEGER:
      return kind == ColumnKind::time ? time_text(value.as.integer, buffer)
                                      : number_text(buffer, value.as.integer);
    case BH_DOUBLE:
      return real_text(value.as.real, buffer);
    case BH_STRING:
    case BH_BYTES: {
      const std::string_view text(value.as.data, value.count);
      if (text.find('\0') != std::string_view::npos)
        throw UnfitValue("the text has a NUL byte, which only a bytea column can hold");
      return text;
    }
    default:
      buffer = json_text(Value(value));
      return buffer;
  }
}

}  // namespace bulkhead::builtins::postgres
