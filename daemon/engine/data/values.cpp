#include "daemon/engine/data/values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <string_view>

namespace bulkhead::engine {
namespace {

/// A scalar as one word, in which equal values have equal bits.
std::uint64_t scalar_bits(const bh_value& value) {
  if (value.type == BH_INTEGER) return value.as.integer;
  if (value.type == BH_BOOL) return value.as.integer != 0 ? 1 : 0;
  // Adding zero turns -0.0 into 0.0.
  if (value.type == BH_DOUBLE) return std::bit_cast<std::uint64_t>(value.as.real + 0.0);
  return 0;
}

/// Tells whether a new value points into the content of an old one.
struct Overlap {
  std::uintptr_t start;
  std::size_t size = 0;
  std::uintptr_t nearest = UINTPTR_MAX;  ///< the least distance of a new pointer past the start
};

/// Whether a copy of `value` takes just the room of `old`, which is a text, a list or a map.
bool has_layout_of(const bh_value& value, const bh_value& old, Overlap& overlap) {
  if (value.type != old.type || value.count != old.count || old.type < BH_STRING) return false;
  overlap.nearest =
      std::min(overlap.nearest, reinterpret_cast<std::uintptr_t>(value.as.data) - overlap.start);
  const Values items = items_of(value);
  overlap.size += is_text(old) ? padded(old.count) : items.size_bytes();
  for (std::size_t i = 0; i < items.size(); ++i) {
    const bh_value& old_item = old.as.items[i];
    if ((items[i].type >= BH_STRING || old_item.type >= BH_STRING) &&
        !has_layout_of(items[i], old_item, overlap))
      return false;
  }
  return true;
}

}  // namespace

std::size_t nested_size(const bh_value& value, int depth) {
  if (value.type > BH_MAP)
    throw std::runtime_error(fmt::format("no value has type {}", value.type));
  if (depth == deepest_nesting) {
    throw std::runtime_error(fmt::format("a value is nested over {} levels deep", deepest_nesting));
  }
  return flat_size(items_of(value), depth + 1);
}

std::byte* copy_nested(const bh_value& value, std::byte* place) {
  if (!is_text(value)) return copy_values(items_of(value), place);
  if (value.count > 0) std::memcpy(place, value.as.data, value.count);
  return place + padded(value.count);
}

OwnedValues::OwnedValues(Values values) : memory_(new std::byte[flat_size(values)]) {
  copy_values(values, memory_.get());
}

void OwnedValue::copy_content() {
  auto* content = new std::byte[content_size(value_)];
  copy_nested(value_, content);
  value_.as.data = reinterpret_cast<const char*>(content);
}

bool OwnedValue::overwrite_content(const bh_value& value) {
  if (value.count == value_.count && is_list_of_scalars(value) && is_list_of_scalars(value_)) {
    auto* items = const_cast<bh_value*>(value_.as.items);
    for (const bh_value& item : std::span(value.as.items, value.count))
      *items++ = {item.type, 0, item.as};
    return true;
  }
  Overlap overlap{reinterpret_cast<std::uintptr_t>(value_.as.data)};
  if (!has_layout_of(value, value_, overlap) || overlap.nearest < overlap.size) return false;
  copy_nested(value, reinterpret_cast<std::byte*>(const_cast<char*>(value_.as.data)));
  return true;
}

bool same_content(const bh_value& a, const bh_value& b) {
  if (a.type < BH_STRING) return scalar_bits(a) == scalar_bits(b);
  return std::ranges::equal(items_of(a), items_of(b), same_value);
}

std::uint64_t hash_other(std::uint64_t hash, const bh_value& value) {
  if (value.type < BH_STRING) return mix(mix(hash, value.type), scalar_bits(value));
  hash = mix(hash, head_of(value));
  for (const bh_value& item : items_of(value)) hash = hash_value(hash, item);
  return hash;
}

}  // namespace bulkhead::engine
