#include "daemon/worker/memory_advice.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace bulkhead::worker {
namespace {

/// A table doubles its slots all at once, and has the old and the new ones for a moment.
constexpr std::uint64_t growth_per_key = 128;

std::uint64_t resident_bytes() {
  std::uint64_t mapped = 0;
  std::uint64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * getpagesize();
}

}  // namespace

std::optional<std::string> MemoryAdvice::look(
    const std::vector<protocol::ComponentCounts>& components, std::uint64_t limit) {
  std::uint64_t keys = 0;
  std::uint64_t bytes = 0;
  for (const protocol::ComponentCounts& component : components) {
    keys += component.state_keys;
    bytes += component.state_bytes;
  }
  if (bytes < warned_at_ / 2) warned_at_ = 0;
  const std::uint64_t room = limit > 0 ? limit : sysconf(_SC_PHYS_PAGES) * getpagesize();
  if (warned_at_ > 0 || bytes < room / 10) return std::nullopt;
  const std::uint64_t resident = resident_bytes();
  if (resident + keys * growth_per_key < room * 2 / 3) return std::nullopt;
  warned_at_ = bytes;
  const auto largest =
      std::ranges::max_element(components, {}, &protocol::ComponentCounts::state_bytes);
  return fmt::format(
      "state is nearing {}: the worker uses {} of {} MiB, and \"{}\" has the most state; set "
      "`state: {{backend: disk}}` and submit with --replace, which keeps the state, or give it "
      "more "
      "memory",
      limit > 0 ? "the worker's limits.memory" : "the machine's memory", resident >> 20, room >> 20,
      largest->id);
}

}  // namespace bulkhead::worker
