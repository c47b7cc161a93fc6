// Copying, comparing and hashing the values of tuples and state.
#pragma once

#include <bulkhead/abi.h>

#include <cstddef>
#include <memory>
#include <span>

namespace bulkhead::engine {

using Values = std::span<const bh_value>;

constexpr int deepest_nesting = 64;

inline Values items_of(const bh_value& value) {
  if (value.type != BH_LIST && value.type != BH_MAP) return {};
  return {value.as.items, std::size_t{value.count} * (value.type == BH_MAP ? 2 : 1)};
}

std::size_t nested_size(const bh_value& value, int depth);

/// The bytes that `copy_values` needs, a multiple of 8. Throws if a value is malformed.
inline std::size_t flat_size(Values values, int depth = 0) {
  std::size_t size = values.size_bytes();
  for (const bh_value& value : values) {
    if (value.type == BH_STRING || value.type == BH_BYTES) {
      size += (std::size_t{value.count} + 7) & ~std::size_t{7};
    } else if (value.type > BH_BYTES) {
      size += nested_size(value, depth);
    }
  }
  return size;
}

/// Copies the values to `place`, followed by all that they point to. Returns the end.
std::byte* copy_values(Values values, std::byte* place);

class OwnedValues {
 public:
  OwnedValues() = default;
  explicit OwnedValues(Values values);

  /// Null if default-constructed.
  [[nodiscard]] bh_value* data() const { return reinterpret_cast<bh_value*>(memory_.get()); }

 private:
  std::unique_ptr<std::byte[]> memory_;  // NOLINT(modernize-avoid-c-arrays)
};

/// Values of different types are never the same: 1, 1.0 and "1" are three keys.
bool same_value(const bh_value& a, const bh_value& b);

/// Hashes the values at `positions`. It decides which task owns a key, so it never changes.
std::uint64_t hash_key(const bh_value* values, std::span<const std::size_t> positions);

/// Takes the high half of the hash, which leaves the low half for a task's own table.
inline std::size_t task_for(std::uint64_t hash, std::size_t tasks) {
  return (hash >> 32) * tasks >> 32;
}

}  // namespace bulkhead::engine
