#include "daemon/engine/acking/failure_reporter.hpp"

#include <fmt/core.h>

namespace bulkhead::engine {

void FailureReporter::fail(std::span<const Link> links, std::string_view reason,
                           Successes successes) {
  const Failure failure{component_.id.text, std::string(reason), false, successes, successes.get()};
  ++count_;
  log_.write_throttled(host::Level::error, fmt::format("a tuple failed: {}", reason));
  for (const Link& link : links) {
    router_.fail(link, failure);
    if (link.root.is_replayable()) continue;
    control_.fail(
        fmt::format("{} failed a tuple that no spout can replay: {}", component_.label(), reason));
  }
}

void FailureReporter::fail_in_call(Links links, std::uint64_t id, std::string_view reason,
                                   Successes successes) {
  std::vector<Link> failed;
  failed.reserve(links.size());
  for (Link& link : links) {
    link.sum ^= id;
    failed.push_back({link.root, id});
  }
  fail(failed, reason, successes);
}

}  // namespace bulkhead::engine
