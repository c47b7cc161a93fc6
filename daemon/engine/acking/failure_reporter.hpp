#pragma once

#include "config/component.hpp"
#include "daemon/engine/acking/ack_router.hpp"
#include "daemon/engine/control/log.hpp"

namespace bulkhead::engine {

/// Counts and logs the tuples that fail in one task, and tells their spouts. Any thread may call
/// it.
class FailureReporter {
 public:
  FailureReporter(const config::Component& component, AckRouter& router, RunControl& control,
                  Log& log)
      : component_(component), router_(router), control_(control), log_(log) {}

  /// The links are the last report of the part that has failed.
  void fail(std::span<const Link> links, std::string_view reason, Successes successes);
  /// For links that the caller will still report. It adds `id` to each, so that no root completes
  /// before its failure has arrived.
  void fail_in_call(Links links, std::uint64_t id, std::string_view reason, Successes successes);
  [[nodiscard]] std::uint64_t count() const { return count_; }

 private:
  const config::Component& component_;
  AckRouter& router_;
  RunControl& control_;
  Log& log_;
  std::atomic<std::uint64_t> count_{0};
};

}  // namespace bulkhead::engine
