// Asks the processor for state that will be used soon.
#pragma once

#include <bulkhead/abi.h>

#include <cstdint>
#include <span>

namespace bulkhead::engine {

/// The low halves of the hashes of some keys, which is all that a hash index looks at.
using KeyHashes = std::span<const std::uint32_t>;

/// Any address will do, even an invalid one.
inline void prefetch_line(const void* address) {
  // Without this, GCC 12 finds that a function of prefetches has no effect, and drops its calls.
  __asm__ volatile("");
  __builtin_prefetch(address);
}

/// For an item of at most two cache lines.
template <class Item>
void prefetch_item(const Item& item) {
  prefetch_line(&item);
  prefetch_line(reinterpret_cast<const char*>(&item + 1) - 1);
}

/// The start of what a value points to.
inline void prefetch_content(const bh_value& value) {
  prefetch_line(value.type >= BH_STRING ? static_cast<const void*>(value.as.data) : &value);
}

}  // namespace bulkhead::engine
