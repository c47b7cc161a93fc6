// One edge between two tasks, usually on different threads: a ring of batches, with one producer
// and one consumer. A tuple is copied in once, and is read where it lies.
//
// A channel is bounded by time as well as by bytes. The consumer times each batch, and batches
// get smaller and then fewer until a full ring takes it about half a second, so that a slow bolt
// can still be drained.
#pragma once

#include <array>
#include <utility>

#include "daemon/engine/data/tuples.hpp"
#include "daemon/engine/time/clock.hpp"
#include "daemon/engine/transport/control_record.hpp"

namespace bulkhead::engine {

/// One item in a channel. A tuple's links and then its values follow this, and then its stamp
/// if it has one. Or else a control record follows.
struct Frame {
  static constexpr std::uint32_t control_mark = UINT32_MAX;
  static constexpr std::uint32_t stamp_flag = 1U << 31;

  std::uint32_t words;       ///< of 8 bytes, with itself
  std::uint32_t link_count;  ///< perhaps with `stamp_flag`, or else `control_mark`

  static std::size_t size_for(std::size_t link_count, std::size_t flat_values) {
    return sizeof(Frame) + link_count * sizeof(Link) + flat_values;
  }
  /// Starts a tuple's frame of that size, and returns the place for its values. Each link gets a
  /// copy with a new id, and owes that id.
  static std::byte* begin(std::byte* place, std::size_t size, Links links, std::uint32_t flags,
                          IdSource& ids) {
    auto* frame = new (place) Frame{static_cast<std::uint32_t>(size / 8),
                                    static_cast<std::uint32_t>(links.size()) | flags};
    auto* copy = reinterpret_cast<Link*>(frame + 1);
    for (Link& link : links) {
      const std::uint64_t id = ids.next();
      *copy++ = {link.root, id};
      link.sum ^= id;
    }
    return reinterpret_cast<std::byte*>(copy);
  }

  [[nodiscard]] bool is_control() const { return link_count == control_mark; }
  ControlRecord& control() { return *reinterpret_cast<ControlRecord*>(this + 1); }
  [[nodiscard]] bool has_stamp() const { return link_count >= stamp_flag; }
  Stamp& stamp() { return *(reinterpret_cast<Stamp*>(next()) - 1); }
  Links links() { return {reinterpret_cast<Link*>(this + 1), link_count & ~stamp_flag}; }
  const bh_value* values() {
    return reinterpret_cast<const bh_value*>(links().data() + links().size());
  }
  Frame* next() { return this + words; }
};

class Channel {
 public:
  Channel(std::size_t bytes, Clock& clock, Doorbell& producer, Doorbell& consumer)
      : batch_bytes_(bytes / batch_count),
        clock_(clock),
        producer_(producer),
        consumer_(consumer) {}

  // The producer's side.

  /// In the open batch.
  [[nodiscard]] bool has_room(std::size_t size) const { return size <= room_; }
  std::byte* reserve(std::size_t size) {
    room_ -= size;
    prefetch_for_write(write_);
    return std::exchange(write_, write_ + size);
  }
  /// For writing many frames, whose size `reserve` is told afterwards.
  [[nodiscard]] std::span<std::byte> room() const { return {write_, room_}; }
  /// The consumer's core has the lines ahead from the last time round.
  static void prefetch_for_write(const std::byte* place) {
    __builtin_prefetch(place + prefetch_distance, 1);
  }
  /// Publishes the open batch and opens one that has room for `size`, and for no more if
  /// `only_that`. If the ring is full this returns false, and the producer's bell rings when it no
  /// longer is.
  bool open_batch(std::size_t size, bool only_that);
  /// Never waits, since the open batch has its place in the ring already.
  void publish();
  /// By the number of its batches, whatever their sizes.
  [[nodiscard]] bool is_half_full() const { return 2 * (published_ - consumed_) >= depth_; }

  // The consumer's side.

  /// The next published frame, or null. It stays valid until `pop`.
  Frame* front() {
    return read_ != read_end_ || start_reading() ? reinterpret_cast<Frame*>(read_) : nullptr;
  }
  /// The end of the frames that lie side by side with the front.
  [[nodiscard]] const Frame* end() const { return reinterpret_cast<const Frame*>(read_end_); }
  void pop() {
    __builtin_prefetch(read_ + 512);
    pop_until(reinterpret_cast<Frame*>(read_)->next());
  }
  void pop_until(Frame* frame) {
    read_ = reinterpret_cast<std::byte*>(frame);
    if (read_ == read_end_) finish_reading();
  }

  // Any thread may call these two.
  [[nodiscard]] std::uint64_t queued_bytes() const {
    const std::uint64_t taken = bytes_out_.get();
    return std::max(bytes_in_.get(), taken) - taken;
  }
  /// How many bytes it takes now until its producer has to wait.
  [[nodiscard]] std::uint64_t capacity() const {
    return std::max<std::uint64_t>(allowance_ * depth_, queued_bytes());
  }

 private:
  static constexpr std::size_t batch_count = 8;
  static constexpr std::size_t prefetch_distance = 1024;
  static constexpr std::size_t first_allowance = 256;

  struct Batch {
    std::unique_ptr<std::byte[]> memory;  // NOLINT(modernize-avoid-c-arrays)
    std::size_t capacity = 0;
    std::byte* end = nullptr;
  };

  [[gnu::noinline]] bool start_reading();
  [[gnu::noinline]] void finish_reading();
  void adapt_allowance(std::size_t bytes);

  std::size_t batch_bytes_;
  Clock& clock_;
  Doorbell& producer_;
  Doorbell& consumer_;
  std::array<Batch, batch_count> batches_;

  alignas(cache_line) std::byte* write_ = nullptr;
  std::size_t room_ = 0;
  Counter bytes_in_;

  alignas(cache_line) std::byte* read_ = nullptr;
  std::byte* read_end_ = nullptr;
  Instant reading_since_;
  Counter bytes_out_;

  alignas(cache_line) std::atomic<std::uint64_t> published_{0};
  std::atomic<std::uint64_t> consumed_{0};
  std::atomic<std::size_t> allowance_{std::min(first_allowance, batch_bytes_)};  ///< for one batch
  std::atomic<std::size_t> depth_{batch_count};  ///< how many batches may be published
  std::atomic<bool> producer_waits_{false};
};

}  // namespace bulkhead::engine
