// Which checkpoints of a topology hold rows that its exactly-once sinks have yet to write.
//
// A spout commits no offsets of such a checkpoint to its group. Whoever goes on from the group's
// offsets without this node's state, as after `--fresh`, then loses no record.
#pragma once

#include <algorithm>
#include <cstdint>

#include "shared_instance.hpp"

namespace bulkhead::builtins::kafka {

/// Any thread may call it.
class UnwrittenRows {
 public:
  static constexpr std::uint64_t none = UINT64_MAX;

  static std::shared_ptr<UnwrittenRows> of(std::string_view topology) {
    return shared_instance<UnwrittenRows>(std::string(topology));
  }

  void set_oldest_checkpoint(std::size_t task_id, std::uint64_t checkpoint) {
    const std::lock_guard lock(mutex_);
    by_task_[task_id] = checkpoint;
  }

  [[nodiscard]] std::uint64_t oldest_checkpoint() const {
    const std::lock_guard lock(mutex_);
    std::uint64_t oldest = none;
    for (const auto& [task, checkpoint] : by_task_) oldest = std::min(oldest, checkpoint);
    return oldest;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::size_t, std::uint64_t> by_task_;
};

}  // namespace bulkhead::builtins::kafka
