#include "daemon/engine/disk/row_keys.hpp"

#include <endian.h>

#include <bulkhead/operators/values.hpp>

namespace bulkhead::engine {
namespace {

/// A zero byte ends a text or a list, so one within a text is followed by a byte above the end's.
constexpr std::string_view escaped_zero{"\0\xff", 2};
constexpr std::string_view end_of_text{"\0\1", 2};
constexpr char end_of_items = '\0';

void put_ordered_text(std::string& out, std::string_view text) {
  for (std::size_t zero = text.find('\0'); zero != std::string_view::npos; zero = text.find('\0')) {
    out.append(text.substr(0, zero)).append(escaped_zero);
    text.remove_prefix(zero + 1);
  }
  out.append(text).append(end_of_text);
}

}  // namespace

void put_ordered_number(std::string& out, std::uint64_t number) {
  const std::uint64_t big_endian = htobe64(number);
  out.append(reinterpret_cast<const char*>(&big_endian), sizeof big_endian);
}

std::uint64_t read_ordered_number(std::string_view bytes) {
  std::uint64_t big_endian = 0;
  bytes.copy(reinterpret_cast<char*>(&big_endian), sizeof big_endian);
  return be64toh(big_endian);
}

void put_ordered_value(std::string& out, const bh_value& value) {
  out += static_cast<char>(value.type + 1);
  if (value.type < BH_STRING) {
    put_ordered_number(out, static_cast<std::uint64_t>(operators::rank_of(value) ^ INT64_MIN));
  } else if (is_text(value)) {
    put_ordered_text(out, {value.as.data, value.count});
  } else {
    for (const bh_value& item : items_of(value)) put_ordered_value(out, item);
    out += end_of_items;
  }
}

std::string row_prefix(std::uint64_t table, Values key) {
  std::string prefix;
  put_ordered_number(prefix, table);
  for (const bh_value& part : key) put_ordered_value(prefix, part);
  return prefix;
}

}  // namespace bulkhead::engine
