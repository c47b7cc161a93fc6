#include "isolation/namespace/exclusive_runtimes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

namespace bulkhead::isolation {
namespace {

struct ExclusiveRuntime {
  std::string_view name;  ///< how that of its library starts, in any release
  std::string_view reason;
};

/// An entry needs a row in the compatibility suite that fails without it.
constexpr std::array exclusive_runtimes{
    ExclusiveRuntime{"librte_eal.so",
                     "a second DPDK overwrites the memory configuration of the first"},
};

}  // namespace

void claim_exclusive_runtimes(const std::set<std::string>& libraries, const std::string& topology) {
  static std::mutex mutex;
  static std::map<std::string_view, std::string> holders;
  const std::lock_guard lock(mutex);
  for (const ExclusiveRuntime& runtime : exclusive_runtimes) {
    const auto library = std::ranges::find_if(
        libraries, [&](const std::string& name) { return name.starts_with(runtime.name); });
    if (library == libraries.end()) continue;
    const auto [holder, is_first] = holders.emplace(runtime.name, topology);
    if (is_first) continue;
    throw RuntimeInUse(fmt::format(
        "{} cannot run twice in one worker: {}\n"
        "  topology \"{}\" has loaded it here; use it in one namespace, with a worker of its own",
        *library, runtime.reason, holder->second));
  }
}

}  // namespace bulkhead::isolation
