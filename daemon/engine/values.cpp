#include "daemon/engine/values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <string_view>

namespace bulkhead::engine {
namespace {

bool is_text(const bh_value& value) { return value.type == BH_STRING || value.type == BH_BYTES; }

/// A scalar as one word, in which equal values have equal bits.
std::uint64_t scalar_bits(const bh_value& value) {
  if (value.type == BH_INTEGER) return value.as.integer;
  if (value.type == BH_BOOL) return value.as.integer != 0 ? 1 : 0;
  // Adding zero turns -0.0 into 0.0.
  if (value.type == BH_DOUBLE) return std::bit_cast<std::uint64_t>(value.as.real + 0.0);
  return 0;
}

std::uint64_t mix(std::uint64_t hash, std::uint64_t word) {
  const auto product =
      __extension__ static_cast<unsigned __int128>(hash ^ word) * 0x9e3779b97f4a7c15;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

template <class Word>
std::uint64_t load(const char* bytes) {
  static_assert(std::endian::native == std::endian::little);
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// One to seven bytes, padded with zeros. The loads overlap, which is faster than a loop.
std::uint64_t load_tail(const char* bytes, std::size_t size) {
  if (size >= 4) {
    return load<std::uint32_t>(bytes) | load<std::uint32_t>(bytes + size - 4) << 8 * (size - 4);
  }
  const auto byte = [&](std::size_t i) { return load<std::uint8_t>(bytes + i) << 8 * i; };
  return byte(0) | byte(size / 2) | byte(size - 1);
}

std::uint64_t hash_value(std::uint64_t hash, const bh_value& value) {
  if (value.type < BH_STRING) return mix(mix(hash, value.type), scalar_bits(value));
  hash = mix(hash, value.type | std::uint64_t{value.count} << 32);
  if (is_text(value)) {
    const char* bytes = value.as.data;
    std::size_t left = value.count;
    for (; left >= 8; bytes += 8, left -= 8) hash = mix(hash, load<std::uint64_t>(bytes));
    return left > 0 ? mix(hash, load_tail(bytes, left)) : hash;
  }
  for (const bh_value& item : items_of(value)) hash = hash_value(hash, item);
  return hash;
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

std::byte* copy_values(Values values, std::byte* place) {
  auto* copy = reinterpret_cast<bh_value*>(place);
  std::byte* end = place + values.size_bytes();
  for (const bh_value& value : values) {
    *copy = value;
    if (is_text(value)) {
      copy->as.data = reinterpret_cast<const char*>(end);
      if (value.count > 0) std::memcpy(end, value.as.data, value.count);
      end += (std::size_t{value.count} + 7) & ~std::size_t{7};
    } else if (value.type > BH_BYTES) {
      copy->as.items = reinterpret_cast<const bh_value*>(end);
      end = copy_values(items_of(value), end);
    }
    ++copy;
  }
  return end;
}

OwnedValues::OwnedValues(Values values) : memory_(new std::byte[flat_size(values)]) {
  copy_values(values, memory_.get());
}

bool same_value(const bh_value& a, const bh_value& b) {
  if (a.type != b.type) return false;
  if (a.type < BH_STRING) return scalar_bits(a) == scalar_bits(b);
  if (is_text(a))
    return std::string_view(a.as.data, a.count) == std::string_view(b.as.data, b.count);
  return std::ranges::equal(items_of(a), items_of(b), same_value);
}

std::uint64_t hash_key(const bh_value* values, std::span<const std::size_t> positions) {
  std::uint64_t hash = 0x243f6a8885a308d3;
  for (const std::size_t position : positions) hash = hash_value(hash, values[position]);
  return mix(hash, 0);
}

}  // namespace bulkhead::engine
