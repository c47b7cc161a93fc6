// The buffer into which a plugin writes its emits as rows, instead of emitting them one by one; see
// <bulkhead/ext/batches.h>. It is empty between the task's calls. A row's origin is the frame of
// the input tuple that the row comes from, whose ack links and timestamp the row inherits.
#pragma once

#include <functional>

#include "daemon/engine/transport/channel.hpp"

namespace bulkhead::engine {

class Emitter;

/// Few enough for the batches of a thread's tasks to stay in the processor's first cache.
constexpr std::size_t most_rows_in_batch = 128;

/// Some rows of a batch, by their indexes in it.
using RowIndexes = std::span<const std::uint8_t>;
static_assert(most_rows_in_batch <= UINT8_MAX);

inline Frame& origin_of(const bh_row& row) {
  return *static_cast<Frame*>(const_cast<void*>(row.origin));
}

inline Stamp stamp_of(const bh_row& row) {
  return origin_of(row).has_stamp() ? origin_of(row).stamp() : Stamp{};
}

/// It is for the task's thread.
class EmitBuffer {
 public:
  /// Takes the rows, and throws nothing.
  using Send = std::function<void(std::span<bh_row>)>;

  EmitBuffer(bh_batch& batch, Emitter& emitter, Send send);

  /// Both go around the calls for a batch, in which every other emit takes the general path.
  void begin_batch();
  void end_batch();

  [[nodiscard]] std::size_t size() const { return batch_.next_row - rows_.data(); }
  [[nodiscard]] std::span<const bh_row> rows() const { return {rows_.data(), size()}; }
  /// Call it before any other emit.
  void flush() {
    if (size() > 0) send_rows();
  }
  /// After `flush`, for an emit that may have come through a call only because the buffer was full.
  /// False if it cannot be a row. `root` is null unless it is tracked.
  bool add(const OutputTuple& tuple, const bh_root* root = nullptr) {
    return detail::add_row(batch_, tuple.stream, tuple.values.data(), tuple.values.size(), root);
  }
  /// Takes no more rows in this batch.
  void close() {
    flush();
    permit(nullptr);
  }

 private:
  void allocate();
  void permit(const void* thread);
  void send_rows();

  bh_batch& batch_;
  Emitter& emitter_;
  Send send_;
  std::vector<bh_row> rows_;
  std::unique_ptr<char[]> bytes_;  // NOLINT(modernize-avoid-c-arrays): unused pages stay untouched
  std::vector<std::uint32_t> field_counts_;
  const std::uint64_t* outer_sequence_ = nullptr;
};

}  // namespace bulkhead::engine
