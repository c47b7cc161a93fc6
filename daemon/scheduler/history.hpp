// What is recorded of a pipeline's iterations.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "config/cron.hpp"

namespace bulkhead::scheduler {

using config::WallTime;

/// The names are stored.
enum class Progress : std::uint8_t { pending, running, waiting, succeeded, failed, skipped };
constexpr std::array<std::string_view, 6> progress_names{"pending",   "running", "waiting",
                                                         "succeeded", "failed",  "skipped"};

inline std::string_view to_string(Progress progress) {
  return progress_names.at(static_cast<std::size_t>(progress));
}

/// A time of zero has not come yet.
struct TaskRun {
  Progress progress = Progress::pending;
  std::uint32_t attempts = 0;
  std::uint32_t failures = 0;  ///< since the iteration was last opened
  WallTime started;
  WallTime ended;
  std::string reason;
  std::string outputs = "{}";
};

struct Iteration {
  std::int64_t number = 0;
  Progress progress = Progress::running;  ///< or succeeded or failed
  WallTime scheduled;
  WallTime started;
  WallTime ended;
  std::map<std::string, TaskRun> tasks;
};

/// That of one pipeline. What is saved is durable when the call returns.
class History {
 public:
  virtual ~History() = default;

  /// Those numbered up to `last`, the highest first.
  virtual std::vector<Iteration> iterations(std::int64_t last, std::size_t count) = 0;
  /// The lowest first.
  virtual std::vector<Iteration> running() = 0;
  /// Saves the iteration, and those of its tasks.
  virtual void save(const Iteration& iteration, const std::vector<std::string>& tasks) = 0;
  /// Removes all but the `count` that were started last.
  virtual void prune(std::size_t count) = 0;

  virtual std::optional<WallTime> last_firing() = 0;
  virtual void save_firing(WallTime time) = 0;
};

}  // namespace bulkhead::scheduler
