#include "daemon/engine/transport/channel.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

namespace bulkhead::engine {
namespace {

constexpr std::chrono::duration<double> time_for_batch = std::chrono::milliseconds(60);

}  // namespace

bool Channel::open_batch(std::size_t size, bool only_that) {
  if (size / 8 > std::numeric_limits<std::uint32_t>::max())
    throw std::runtime_error("a tuple of 32 GiB or more cannot go to another thread");
  publish();
  const auto full = [this] { return published_ - consumed_ >= depth_; };
  if (full()) {
    // Looks again after asking, in case the consumer made room before it could see the request.
    producer_waits_ = true;
    if (full()) return false;
  }
  Batch& batch = batches_[published_ % batch_count];
  const std::size_t capacity = only_that ? size : std::max(size, batch_bytes_);
  if (only_that ? batch.capacity < capacity : batch.capacity != capacity) {
    batch.memory.reset(new std::byte[capacity]);
    batch.capacity = capacity;
  }
  write_ = batch.memory.get();
  for (std::size_t at = 0; at < prefetch_distance; at += cache_line)
    __builtin_prefetch(write_ + at, 1);
  room_ = only_that ? size : std::max(size, allowance_.load(std::memory_order_relaxed));
  return true;
}

void Channel::publish() {
  if (write_ == nullptr) return;
  Batch& batch = batches_[published_ % batch_count];
  batch.end = std::exchange(write_, nullptr);
  bytes_in_.add(batch.end - batch.memory.get());
  room_ = 0;
  ++published_;
  consumer_.ring();
}

bool Channel::start_reading() {
  if (consumed_ == published_) return false;
  const Batch& batch = batches_[consumed_ % batch_count];
  read_ = batch.memory.get();
  read_end_ = batch.end;
  for (std::size_t at = 0; at < prefetch_distance; at += cache_line) __builtin_prefetch(read_ + at);
  reading_since_ = clock_.now();
  return true;
}

void Channel::finish_reading() {
  Batch& batch = batches_[consumed_ % batch_count];
  const std::size_t bytes = batch.end - batch.memory.get();
  bytes_out_.add(bytes);
  adapt_allowance(bytes);
  // A batch that grew for one large tuple does not keep its memory.
  if (batch.capacity > std::max<std::size_t>(batch_bytes_, 1 << 20)) batch = {};
  ++consumed_;
  if (producer_waits_ && producer_waits_.exchange(false)) producer_.ring();
}

void Channel::adapt_allowance(std::size_t bytes) {
  const Duration taken = std::max(Duration(1), clock_.now() - reading_since_);
  const double in_time = static_cast<double>(bytes) * (time_for_batch / taken);
  // It grows step by step, since a few quick tuples say little about the next thousand.
  const std::size_t most = std::min(batch_bytes_, std::max(allowance_.load(), 2 * bytes));
  allowance_.store(std::min(in_time, static_cast<double>(most)), std::memory_order_relaxed);
  // With two, the consumer never waits for the producer.
  depth_.store(std::clamp<double>(batch_count * time_for_batch / taken, 2, batch_count),
               std::memory_order_relaxed);
}

}  // namespace bulkhead::engine
