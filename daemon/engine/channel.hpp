// One edge between two tasks on different threads: a ring of batches, with one producer and one
// consumer. A tuple is copied in once, and is read where it lies.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "daemon/engine/doorbell.hpp"
#include "daemon/engine/tally.hpp"
#include "daemon/engine/tracking.hpp"
#include "daemon/engine/values.hpp"

namespace bulkhead::engine {

/// Its links follow it, and then its values.
struct Record {
  std::uint64_t size;
  std::uint64_t link_count;

  Links links() { return {reinterpret_cast<Link*>(this + 1), link_count}; }
  std::byte* payload() { return reinterpret_cast<std::byte*>(links().data() + link_count); }
  const bh_value* values() { return reinterpret_cast<const bh_value*>(payload()); }
};

class Channel {
 public:
  Channel(std::size_t bytes, Doorbell& producer, Doorbell& consumer)
      : batch_bytes_(bytes / batch_count), producer_(producer), consumer_(consumer) {}

  // The producer's side.

  /// Room in the open batch, or null.
  std::byte* reserve(std::size_t size) {
    if (size > room_) return nullptr;
    room_ -= size;
    return std::exchange(write_, write_ + size);
  }
  /// Publishes the open batch and opens one that has room for `size`. If the ring is full this
  /// returns false, and the producer's bell rings when it no longer is.
  bool open_batch(std::size_t size);
  /// Never waits, since the open batch has its place in the ring already.
  void publish();

  // The consumer's side.

  /// The next published record, or null. It stays valid until `pop`.
  Record* front() {
    return read_ != read_end_ || start_reading() ? reinterpret_cast<Record*>(read_) : nullptr;
  }
  void pop() {
    read_ += reinterpret_cast<Record*>(read_)->size;
    if (read_ == read_end_) finish_reading();
  }
  [[nodiscard]] std::uint64_t published() const { return published_; }
  [[nodiscard]] std::uint64_t consumed() const { return consumed_; }

  // Any thread may call these two.
  [[nodiscard]] std::uint64_t queued_bytes() const {
    const std::uint64_t taken = bytes_out_.get();
    return std::max(bytes_in_.get(), taken) - taken;
  }
  [[nodiscard]] std::uint64_t capacity() const { return batch_bytes_ * batch_count; }

 private:
  static constexpr std::size_t batch_count = 8;

  struct Batch {
    std::unique_ptr<std::byte[]> memory;  // NOLINT(modernize-avoid-c-arrays)
    std::size_t capacity = 0;
    std::byte* end = nullptr;
  };

  bool start_reading();
  void finish_reading();

  std::size_t batch_bytes_;
  Doorbell& producer_;
  Doorbell& consumer_;
  std::array<Batch, batch_count> batches_;

  alignas(64) std::byte* write_ = nullptr;
  std::size_t room_ = 0;
  Tally bytes_in_;

  alignas(64) std::byte* read_ = nullptr;
  std::byte* read_end_ = nullptr;
  Tally bytes_out_;

  alignas(64) std::atomic<std::uint64_t> published_{0};
  std::atomic<std::uint64_t> consumed_{0};
  std::atomic<bool> producer_waits_{false};
};

}  // namespace bulkhead::engine
