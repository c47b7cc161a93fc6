#include "isolation/namespace/glibc.hpp"

#include <fmt/core.h>
#include <gnu/libc-version.h>

#include <cstdlib>
#include <cstring>
#include <thread>

namespace bulkhead::isolation {
namespace {

/// It brought _dl_find_object, without which nothing can unwind across namespaces.
constexpr const char* oldest_glibc = "2.35";

bool glibc_is_older_than(const std::string& version) {
  return strverscmp(gnu_get_libc_version(), version.c_str()) < 0;
}

}  // namespace

void prepare_process() {
  if (glibc_is_older_than(oldest_glibc)) {
    throw std::runtime_error(fmt::format("Bulkhead needs glibc {} or later, and this node has {}",
                                         oldest_glibc, gnu_get_libc_version()));
  }
  const char* tunables = std::getenv("GLIBC_TUNABLES");
  if (tunables == nullptr ||
      std::string_view(tunables).find(required_tunables) == std::string::npos) {
    throw std::runtime_error(
        fmt::format("the worker needs GLIBC_TUNABLES={}, which `bulkhead` sets when it starts one",
                    required_tunables));
  }
  // The settings stay in force, and a plugin's child processes should not inherit them.
  unsetenv("GLIBC_TUNABLES");
  // Until its first thread, a libc skips locking.
  std::thread([] {}).join();
}

void check_loadable(const std::string& name, const elf::Demands& demands) {
  if (glibc_is_older_than(demands.glibc)) {
    throw std::runtime_error(
        fmt::format("{0} needs glibc {1}, and this node has {2}\n"
                    "  glibc cannot be bundled: build {0} on a system with glibc {2} or older",
                    name, demands.glibc, gnu_get_libc_version()));
  }
  if (demands.executable_stack) {
    throw std::runtime_error(
        fmt::format("{} asks for an executable stack, which would apply to the whole worker\n"
                    "  link it with -Wl,-z,noexecstack",
                    name));
  }
}

}  // namespace bulkhead::isolation
