// Polls a spout for many tuples in one call, and then stamps, tracks and sends them together. A
// tuple whose tree is done by then, as one that never leaves its thread is, is never entered
// into the table of open roots, and needs no copy for retries.
#pragma once

#include "daemon/engine/watermarks/spout_time.hpp"

namespace bulkhead::engine {

/// It is for the task's thread.
class SpoutBatch {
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
  /// Call it before any other emit.
  void flush() { buffer_.flush(); }

 private:
  /// What a row has in place of the frame of an input.
  struct Origin {
    Frame frame;
    Link link;
    Stamp stamp;
    std::uint64_t id;
  };

  void send(std::span<bh_row> rows);
  /// Returns the rows that are left, since one without a valid time becomes a dead letter.
  [[gnu::noinline]] std::span<bh_row> stamp_rows(std::span<bh_row> rows);
  [[gnu::noinline]] void dead_letter(const bh_row& row, const bh_root& root,
                                     std::string_view reason);
  /// Gives each row its origin. True if any of them is tracked.
  [[gnu::noinline]] bool link_rows(std::span<bh_row> rows);
  /// After they have been sent: acks those whose trees are done, as one block.
  [[gnu::noinline]] void settle_roots(std::span<const bh_row> rows);
  [[nodiscard]] OutputTuple tuple_of(const bh_row& row) const {
    return {row.stream, {row.values, batch_.field_counts[row.stream]}, row.size};
  }

  Setup setup_;
  bh_row no_input_{.time = BH_NO_TIME};
  bh_batch batch_{.current = &no_input_};
  EmitBuffer buffer_;
  std::vector<Origin> origins_;
};

}  // namespace bulkhead::engine
