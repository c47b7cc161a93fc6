// Keeps the rows of open roots for their retries. They lie in one array by their roots' slots, so
// that keeping one follows no pointer and allocates nothing.
#pragma once

#include <vector>

#include "daemon/engine/data/tuples.hpp"

namespace bulkhead::engine {

/// A tuple as it was emitted.
struct KeptTuple {
  OutputTuple tuple;
  std::int64_t time = BH_NO_TIME;
};

class RowCopies {
 public:
  /// Each slot has room for the largest row so far, so this bounds the array to about 2 MiB.
  static constexpr std::size_t most_slots = 4096;

  /// The row must be followed by its bh_root, which may be read along with it.
  void keep(std::size_t slot, const bh_row& row, std::uint32_t fields) {
    const std::size_t count = (row.size + sizeof(bh_value) - 1) / sizeof(bh_value);
    if (count >= stride_ || slot >= slots_) [[unlikely]]
      grow(slot + 1, count + 1);
    bh_value* place = &cells_[slot * stride_];
    const bh_value* const values = row.values;
    *place = {row.stream, fields, {row.time}};
    for (std::size_t i = 0; i < count; ++i) std::memcpy(++place, values + i, sizeof(bh_value));
  }
  /// Valid until the next `keep`.
  KeptTuple get(std::size_t slot);

 private:
  [[gnu::noinline]] void grow(std::size_t slots, std::size_t stride);

  /// For each slot: one with the stream, the number of fields and the time, and then the row.
  std::vector<bh_value> cells_;
  std::size_t slots_ = 0;
  std::size_t stride_ = 0;
};

}  // namespace bulkhead::engine
