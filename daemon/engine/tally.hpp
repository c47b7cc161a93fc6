#pragma once

#include <atomic>
#include <cstdint>

namespace bulkhead::engine {

/// It has one writer at a time, so adding takes no locked instruction.
class Tally {
 public:
  void add(std::uint64_t amount = 1) { count_.store(get() + amount, std::memory_order_relaxed); }
  void subtract(std::uint64_t amount) { add(-amount); }
  [[nodiscard]] std::uint64_t get() const { return count_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> count_{0};
};

}  // namespace bulkhead::engine
