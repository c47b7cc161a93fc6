// Polls a spout for many tuples in one call, and then stamps, tracks and sends them together. A
// tuple whose tree is done by then, as one that never leaves its thread is, is never entered
// into the table of open roots, and needs no copy for retries.
//
// What the spout says of a source takes effect after the rows that it has emitted before. Sending
// those may wait for another thread, which a call about a source must not, so the batch notes it.
#pragma once

#include "daemon/engine/watermarks/spout_time.hpp"

namespace bulkhead::engine {

/// It is for the task's thread.
class SpoutBatch final : private host::SourceServices {
 public:
  struct Setup {
    Emitter& emitter;
    Acker& acker;
    SpoutTime& time;
    const bh_source* const& own_source;  ///< for records that name none
    std::function<void(std::string_view reason)> fail_run;
  };

  struct Polled {
    host::Poll result;
    std::uint32_t polls;
  };

  explicit SpoutBatch(Setup setup);

  bh_batch& shared() { return batch_; }
  /// Throws if the spout fails.
  Polled poll(host::Spout& spout, std::uint32_t most);
  /// Call it before any other emit. The poll that makes that emit is the last of its call, since
  /// the rows no longer tell the spout how much it has emitted.
  void flush() {
    batch_.end = &no_input_;  // any but null
    buffer_.flush();
  }
  /// As EmitBuffer::add.
  bool add(const OutputTuple& tuple, const bh_root* root) { return buffer_.add(tuple, root); }
  /// After `flush`. Until then no row is tracked, so a spout that tracks nothing pays nothing.
  void allow_tracked_rows() { batch_.flags = BH_EMIT_TRACKED; }
  /// For one call.
  host::SourceServices& source_services() {
    return buffer_.size() > 0 ? *this : static_cast<host::SourceServices&>(setup_.time);
  }

 private:
  /// What a row has in place of the frame of an input.
  struct Origin {
    Frame frame;
    Link link;
    Stamp stamp;
    std::uint64_t id;
  };

  struct NotedStatus {
    std::size_t rows_before;
    const bh_source* source;
    std::uint32_t status;
  };

  [[nodiscard]] bool has_event_time() const override { return setup_.time.has_event_time(); }
  [[nodiscard]] std::int64_t watermark() const override { return setup_.time.watermark(); }
  void set_source_status(const bh_source* source, std::uint32_t status) override {
    statuses_.push_back({buffer_.size(), source, status});
  }
  bool is_source_ahead(const bh_source* source) override {
    return setup_.time.is_source_ahead(source);
  }

  void send_with_statuses(std::span<bh_row> rows);
  void send(std::span<bh_row> rows);
  /// Returns the rows that are left, since one without a valid time becomes a dead letter.
  [[gnu::noinline]] std::span<bh_row> stamp_rows(std::span<bh_row> rows);
  /// False if the row has become a dead letter.
  bool stamp_singly(bh_row& row);
  /// Gives each row its origin. True if any of them is tracked.
  [[gnu::noinline]] bool link_rows(std::span<bh_row> rows);
  /// After they have been sent: acks those whose trees are done, as one block.
  [[gnu::noinline]] void settle_roots(std::span<const bh_row> rows);
  /// Null unless the emit is tracked. Call it before `link_rows` has replaced the row's origin.
  [[nodiscard]] const bh_root* root_of(const bh_row& row) const {
    return row.origin != &untracked_ ? static_cast<const bh_root*>(row.origin) : nullptr;
  }
  [[nodiscard]] const bh_source* source_of(const bh_row& row) const {
    const bh_root* root = root_of(row);
    return root != nullptr ? root->source : nullptr;
  }
  [[nodiscard]] Position position_of(const bh_root& root) const {
    return Position::of_emit(root.source, root.offset, root.id, setup_.own_source);
  }
  [[nodiscard]] OutputTuple tuple_of(const bh_row& row) const {
    return {row.stream, {row.values, batch_.field_counts[row.stream]}, row.size};
  }

  Setup setup_;
  Frame untracked_{1, 0};  ///< the origin that a plain emit has from the start
  bh_row no_input_{.origin = &untracked_, .time = BH_NO_TIME};
  bh_batch batch_{.current = &no_input_};
  EmitBuffer buffer_;
  std::vector<Origin> origins_;
  std::vector<NotedStatus> statuses_;
};

}  // namespace bulkhead::engine
