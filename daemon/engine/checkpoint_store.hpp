// Where an engine's checkpoints are kept. A checkpoint is whole, or holds the changes since the one
// before it. One thread at a time calls this.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace bulkhead::engine {

class CheckpointStore {
 public:
  virtual ~CheckpointStore() = default;

  /// Passes on the last whole checkpoint, and then those after it. Each is undamaged.
  virtual void read(const std::function<void(std::string_view)>& take) = 0;
  /// After `read`: whether there were later ones, which it had to pass over.
  [[nodiscard]] virtual bool has_lost_any() const { return false; }
  /// Whether the next one should be whole.
  [[nodiscard]] virtual bool wants_whole() const = 0;
  /// Stores the parts as one checkpoint, durably. After it throws, the same can be tried again.
  virtual void write(const std::vector<std::string>& parts, bool whole) = 0;
};

}  // namespace bulkhead::engine
