// Copying, comparing and hashing the values of tuples and state.
#pragma once

#include <bulkhead/abi.h>

#include <array>
#include <atomic>
#include <bit>
#include <bulkhead/rows.hpp>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

namespace bulkhead::engine {

using Values = std::span<const bh_value>;

constexpr int deepest_nesting = 64;

inline Values items_of(const bh_value& value) {
  if (value.type != BH_LIST && value.type != BH_MAP) return {};
  return {value.as.items, std::size_t{value.count} * (value.type == BH_MAP ? 2 : 1)};
}

inline bool is_text(const bh_value& value) {
  return value.type == BH_STRING || value.type == BH_BYTES;
}

/// As the usual tuple in state is.
inline bool is_list_of_scalars(const bh_value& value) {
  if (value.type != BH_LIST) return false;
  std::uint32_t types = 0;
  for (const bh_value& item : std::span(value.as.items, value.count)) types |= item.type;
  static_assert(std::has_single_bit(unsigned{BH_STRING}));
  return types < BH_STRING;
}

using detail::load;
using detail::load_tail;
using detail::padded;

/// As `load_tail`, for bytes that are padded to a whole word.
inline std::uint64_t load_padded(const char* bytes, std::size_t size) {
  static constexpr std::array<std::uint64_t, 9> masks{
      0,         0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
      UINT64_MAX};
  return load<std::uint64_t>(bytes) & masks[size];
}

std::size_t nested_size(const bh_value& value, int depth);

/// The bytes that `copy_values` needs, a multiple of 8. Throws if a value is malformed.
inline std::size_t flat_size(Values values, int depth = 0) {
  std::size_t size = values.size_bytes();
  for (const bh_value& value : values) {
    if (is_text(value)) {
      size += padded(value.count);
    } else if (value.type > BH_BYTES) {
      size += nested_size(value, depth);
    }
  }
  return size;
}

/// The bytes that a value points to.
inline std::size_t content_size(const bh_value& value) {
  if (value.type < BH_STRING) return 0;
  if (is_list_of_scalars(value)) return value.count * sizeof(bh_value);
  return flat_size({&value, 1}) - sizeof value;
}

/// Copies what a text, list or map points to. Returns the end.
[[gnu::noinline]] std::byte* copy_nested(const bh_value& value, std::byte* place);

/// A value's type and count as one word. One wide load would have to wait for the two narrow stores
/// that have just made them.
inline std::uint64_t head_of(const bh_value& value) {
  const std::uint64_t type = value.type;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return type | std::uint64_t{value.count} << 32;
}

/// Copies the values to `place`, followed by all that they point to. Returns the end.
inline std::byte* copy_values(Values values, std::byte* place) {
  auto* copy = reinterpret_cast<bh_value*>(place);
  std::byte* end = place + values.size_bytes();
  for (const bh_value& value : values) {
    const std::uint64_t head = head_of(value);
    std::memcpy(copy, &head, sizeof head);
    copy->as = value.as;
    if (value.type >= BH_STRING) {
      copy->as.data = reinterpret_cast<const char*>(end);
      if (is_text(value) && value.count - 1 < 8) {
        const std::uint64_t word = load_tail(value.as.data, value.count);
        std::memcpy(std::exchange(end, end + 8), &word, 8);
      } else {
        end = copy_nested(value, end);
      }
    }
    ++copy;
  }
  return end;
}

constexpr std::size_t short_text_size = sizeof(bh_value) + sizeof(std::uint64_t);

/// As `copy_values` for one text of one to eight bytes, from its `head_of` and `load_tail`.
inline void copy_short_text(std::uint64_t head, std::uint64_t word, std::byte* place) {
  auto* copy = reinterpret_cast<bh_value*>(place);
  std::memcpy(copy, &head, sizeof head);
  copy->as.data = reinterpret_cast<const char*>(copy + 1);
  std::memcpy(copy + 1, &word, sizeof word);
}

class OwnedValues {
 public:
  OwnedValues() = default;
  explicit OwnedValues(Values values);

  /// Null if default-constructed.
  [[nodiscard]] bh_value* data() const { return reinterpret_cast<bh_value*>(memory_.get()); }

 private:
  std::unique_ptr<std::byte[]> memory_;  // NOLINT(modernize-avoid-c-arrays)
};

/// One value, and all that it points to, in the room of a bh_value.
class OwnedValue {
 public:
  OwnedValue() = default;
  explicit OwnedValue(const bh_value& value) : value_(value) {
    if (value.type >= BH_STRING) copy_content();
  }
  OwnedValue(OwnedValue&& other) noexcept : value_(std::exchange(other.value_, {})) {}
  OwnedValue& operator=(OwnedValue&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~OwnedValue() {
    if (value_.type >= BH_STRING) delete[] reinterpret_cast<const std::byte*>(value_.as.data);
  }

  [[nodiscard]] const bh_value& get() const { return value_; }
  /// Takes a new value if that needs no other memory, and otherwise changes nothing.
  bool overwrite(const bh_value& value) {
    if (value.type >= BH_STRING || value_.type >= BH_STRING) return overwrite_content(value);
    value_ = {value.type, 0, value.as};
    return true;
  }

 private:
  bool overwrite_content(const bh_value& value);
  void copy_content();

  bh_value value_{};
};

/// For two values of one type that is neither text nor integer.
bool same_content(const bh_value& a, const bh_value& b);

/// Values of different types are never the same: 1, 1.0 and "1" are three keys.
inline bool same_value(const bh_value& a, const bh_value& b) {
  if (a.type != b.type) return false;
  if (a.type == BH_INTEGER) return a.as.integer == b.as.integer;
  if (!is_text(a)) return same_content(a, b);
  return std::string_view(a.as.data, a.count) == std::string_view(b.as.data, b.count);
}

inline std::uint64_t mix(std::uint64_t hash, std::uint64_t word) {
  const auto product =
      __extension__ static_cast<unsigned __int128>(hash ^ word) * 0x9e3779b97f4a7c15;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

[[gnu::noinline]] std::uint64_t hash_other(std::uint64_t hash, const bh_value& value);

/// `is_padded` says that a text may be read in whole words.
[[gnu::always_inline]] inline std::uint64_t hash_text(std::uint64_t hash, const bh_value& text,
                                                      bool is_padded) {
  hash = mix(hash,
             is_padded ? load<std::uint64_t>(reinterpret_cast<const char*>(&text)) : head_of(text));
  const char* bytes = text.as.data;
  std::size_t left = text.count;
  for (; left > 8; bytes += 8, left -= 8) hash = mix(hash, load<std::uint64_t>(bytes));
  if (left == 0) [[unlikely]]
    return hash;
  return mix(hash, is_padded ? load_padded(bytes, left) : load_tail(bytes, left));
}

inline std::uint64_t hash_value(std::uint64_t hash, const bh_value& value) {
  if (value.type == BH_INTEGER) return mix(mix(hash, BH_INTEGER), value.as.integer);
  return is_text(value) ? hash_text(hash, value, false) : hash_other(hash, value);
}

constexpr std::uint64_t key_hash_seed = 0x243f6a8885a308d3;

/// Hashes the values at `positions`. It decides which task owns a key, so it never changes.
inline std::uint64_t hash_key(const bh_value* values, std::span<const std::size_t> positions) {
  std::uint64_t hash = key_hash_seed;
  for (const std::size_t position : positions) hash = hash_value(hash, values[position]);
  return mix(hash, 0);
}

/// The same for one integer, from its type and value, or for one text of one to eight bytes, from
/// its `head_of` and `load_tail`.
inline std::uint64_t hash_short_key(std::uint64_t head, std::uint64_t word) {
  return mix(mix(mix(key_hash_seed, head), word), 0);
}

/// Takes the high half of the hash, which leaves the low half for a task's own table.
inline std::size_t task_for(std::uint64_t hash, std::size_t tasks) {
  return (hash >> 32) * tasks >> 32;
}

}  // namespace bulkhead::engine
