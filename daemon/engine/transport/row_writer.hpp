// Copies the rows of a batch into a channel, as one frame each.
#pragma once

#include "daemon/engine/transport/emit_buffer.hpp"

namespace bulkhead::engine {

struct RowWriter {
  const bh_row* rows;
  std::size_t fields;
  bool is_stamping;
  IdSource& ids;

  static std::size_t frame_size(const bh_row& row, bool has_stamp) {
    return Frame::size_for(origin_of(row).links().size(),
                           row.size + (has_stamp ? sizeof(Stamp) : 0));
  }

  /// Writes as many as the channel's open batch has room for, and returns the rest. It adds to the
  /// links of each row's origin what the frame owes.
  [[nodiscard]] RowIndexes write(RowIndexes indexes, Channel& channel) const;
};

}  // namespace bulkhead::engine
