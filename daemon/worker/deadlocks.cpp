#include "daemon/worker/deadlocks.hpp"

#include <fmt/core.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <sstream>

namespace bulkhead::worker {
namespace {

/// What glibc stores in the futex word of a mutex that has waiters.
constexpr std::uint64_t contended = 2;

struct FutexWait {
  std::uintptr_t address = 0;
  std::uint64_t value = 0;
  bool is_private = false;
};

/// Null unless the thread is in a futex wait that has no timeout.
std::optional<FutexWait> endless_wait_of(pid_t thread) {
  std::ifstream call(fmt::format("/proc/self/task/{}/syscall", thread));
  long number = 0;
  FutexWait wait;
  std::uint64_t operation = 0;
  std::uint64_t timeout = 0;
  call >> number >> std::hex >> wait.address >> operation >> wait.value >> timeout;
  const int command = static_cast<int>(operation) & FUTEX_CMD_MASK;
  if (!call || number != SYS_futex || timeout != 0 ||
      (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET))
    return std::nullopt;
  wait.is_private = (operation & FUTEX_PRIVATE_FLAG) != 0;
  return wait;
}

/// Another process can end a wait only there. Joins and std::future use futexes that are not marked
/// as private, so that mark alone does not tell.
bool is_in_shared_memory(std::uintptr_t address) {
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) {
    std::istringstream fields(line);
    std::uintptr_t start = 0;
    std::uintptr_t end = 0;
    char dash = 0;
    std::string permissions;
    fields >> std::hex >> start >> dash >> end >> permissions;
    if (address >= start && address < end) return permissions.ends_with('s');
  }
  return false;
}

/// A join waits for as long as its futex holds the other thread's id.
bool is_join(const FutexWait& wait) {
  return !wait.is_private && std::filesystem::exists(fmt::format("/proc/self/task/{}", wait.value));
}

/// The thread that alone can end the wait, or 0 if that is not known.
pid_t awaited_thread(const FutexWait& wait) {
  if (is_join(wait)) return static_cast<pid_t>(wait.value);
  if (!wait.is_private || wait.value != contended) return 0;
  // Through the kernel, since the memory may be no mutex, or may be gone by now.
  pthread_mutex_t mutex{};
  const iovec copy{&mutex, sizeof mutex};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number
  const iovec original{reinterpret_cast<void*>(wait.address), sizeof mutex};
  process_vm_readv(getpid(), &copy, 1, &original, 1, 0);
  return mutex.__data.__owner;
}

}  // namespace

bool waits_for_cycle(pid_t thread) {
  for (std::set<pid_t> seen; seen.insert(thread).second;) {
    const std::optional<FutexWait> wait = endless_wait_of(thread);
    if (!wait) return false;
    thread = awaited_thread(*wait);
  }
  return true;
}

bool all_wait_for_others(std::span<const pid_t> threads) {
  return std::ranges::all_of(threads, [](pid_t thread) {
    const std::optional<FutexWait> wait = endless_wait_of(thread);
    return wait && (wait->is_private || !is_in_shared_memory(wait->address));
  });
}

}  // namespace bulkhead::worker
