#include "daemon/engine/acking/row_copies.hpp"

#include <algorithm>

namespace bulkhead::engine {

KeptTuple RowCopies::get(std::size_t slot) {
  bh_value* const head = &cells_[slot * stride_];
  const std::span values(head + 1, head->count);
  // The values still point to where their texts were.
  const char* text = reinterpret_cast<const char*>(values.data() + values.size());
  for (bh_value& value : values) {
    if (is_text(value)) value.as.data = std::exchange(text, text + padded(value.count));
  }
  return {{head->type, values, flat_size(values)}, head->as.integer};
}

void RowCopies::grow(std::size_t slots, std::size_t stride) {
  slots = std::max(slots_, std::bit_ceil(slots));
  stride = std::max(stride_, stride);
  std::vector<bh_value> cells(slots * stride);
  for (std::size_t slot = 0; slot < slots_; ++slot)
    std::copy_n(&cells_[slot * stride_], stride_, &cells[slot * stride]);
  cells_ = std::move(cells);
  slots_ = slots;
  stride_ = stride;
}

}  // namespace bulkhead::engine
