#pragma once

#include <string>

#include "daemon/engine/data/counter.hpp"

namespace bulkhead::engine {

/// Why a tree has failed.
struct Failure {
  std::string_view component;  ///< it outlives the run; empty if a timeout can name nobody
  std::string reason;
  bool timed_out = false;
  /// Counts what succeeds in the task that has failed it. In an outage this stands still.
  const Counter* successes = nullptr;
  std::uint64_t successes_before = 0;

  /// Whether another tuple has succeeded in that task since.
  [[nodiscard]] bool is_followed_by_success() const { return successes->get() > successes_before; }
  [[nodiscard]] std::string text() const { return '"' + std::string(component) + "\": " + reason; }
};

}  // namespace bulkhead::engine
