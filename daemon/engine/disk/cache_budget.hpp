// The memory that all write-back caches of a worker share.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>

namespace bulkhead::engine {

/// Any thread may call it.
class CacheBudget {
 public:
  /// One cache's part of it, which is for that cache's thread.
  class Share {
   public:
    explicit Share(CacheBudget& budget) : budget_(budget) { ++budget_.caches_; }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() {
      budget_.used_ -= published_;
      --budget_.caches_;
    }

    void add(std::size_t bytes) { change(static_cast<std::int64_t>(bytes)); }
    void subtract(std::size_t bytes) { change(-static_cast<std::int64_t>(bytes)); }
    [[nodiscard]] std::size_t bytes() const { return bytes_; }
    /// Whether the budget is used up, and this cache is one of those that have much of it.
    [[nodiscard]] bool is_excessive() const {
      const std::int64_t limit = budget_.limit_;
      return budget_.used_ > limit && bytes_ * 2 * budget_.caches_ > limit;
    }

   private:
    /// Threads would contend for the total if each small change went into it.
    void change(std::int64_t bytes) {
      constexpr std::int64_t largest_step = 32 << 10;
      bytes_ += bytes;
      if (std::abs(bytes_ - published_) < std::min(largest_step, budget_.limit_ / 64)) return;
      budget_.used_ += bytes_ - published_;
      published_ = bytes_;
    }

    CacheBudget& budget_;
    std::int64_t bytes_ = 0;
    std::int64_t published_ = 0;
  };

  explicit CacheBudget(std::int64_t limit = 0) : limit_(limit) {}

  void set_limit(std::int64_t limit) { limit_ = limit; }
  [[nodiscard]] std::int64_t used() const { return used_; }

 private:
  std::atomic<std::int64_t> limit_;
  std::atomic<std::int64_t> caches_{0};
  std::atomic<std::int64_t> used_{0};
};

}  // namespace bulkhead::engine
