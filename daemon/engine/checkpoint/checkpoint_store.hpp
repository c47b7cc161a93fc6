// Where an engine's checkpoints are kept. A checkpoint is full, or incremental: it then holds the
// changes since the one before it. One thread at a time calls this.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "config/problem.hpp"

namespace bulkhead::engine {

class CheckpointStore {
 public:
  virtual ~CheckpointStore() = default;

  /// Passes on the last full checkpoint, and then those after it. Each is undamaged.
  virtual void read(const std::function<void(std::string_view)>& take) = 0;
  /// Whether `read` passes on one checkpoint in pieces that each have its header, as of a
  /// savepoint.
  [[nodiscard]] virtual bool reads_in_pieces() const { return false; }
  /// Whether the last one is saved state, after which the topology may have gone on anywhere.
  [[nodiscard]] virtual bool is_restored() const { return false; }
  /// Throws that something is missing or damaged, unless such a loss is accepted.
  virtual void report_loss(const char* code, const std::string& what) {
    throw config::ProblemError({code, what});
  }
  /// After `read`, with the id of the last one. Throws if a later one is known to have been taken.
  virtual void confirm_newest(std::uint64_t /*id*/) {}
  /// Whether the topology has run on other state since the last one.
  [[nodiscard]] virtual bool is_superseded() const { return false; }
  /// The components whose output has been put back since, so that it has none of that run's rows.
  [[nodiscard]] virtual std::vector<std::string> restored_sinks() const { return {}; }
  /// After `read`: whether there were later ones, which it had to pass over.
  [[nodiscard]] virtual bool has_lost_any() const { return false; }
  /// Whether the next one should be full.
  [[nodiscard]] virtual bool wants_full() const = 0;

  /// A checkpoint is one `begin`, any number of `append`, and one `commit`. After one of the first
  /// two has thrown, as on a full disk, the same call can be made again.
  virtual void begin(bool full) = 0;
  virtual void append(std::string_view bytes) = 0;
  /// Returns once the checkpoint is durable. After it has thrown, the store must be read anew.
  virtual void commit() = 0;
};

}  // namespace bulkhead::engine
