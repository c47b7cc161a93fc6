#include "isolation/posix/spawn.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "isolation/posix/descriptor.hpp"

namespace bulkhead::posix {
namespace {

std::vector<char*> pointers_to(Strings& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Variables environment() {
  Variables all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (const char* equals = std::strchr(*entry, '=')) {
      all.emplace(std::string(*entry, equals - *entry), equals + 1);
    }
  }
  return all;
}

pid_t spawn(Strings arguments, const Variables& variables, const std::vector<int>& descriptors) {
  Strings entries;
  for (const auto& [name, value] : variables) entries.emplace_back(name).append("=").append(value);
  const auto count = static_cast<int>(descriptors.size());
  // Moved out of the way first, so that placing one cannot overwrite another.
  std::vector<Descriptor> copies;
  copies.reserve(descriptors.size());
  for (const int descriptor : descriptors) {
    copies.emplace_back(
        checked(fcntl(descriptor, F_DUPFD_CLOEXEC, count), "cannot start a process"));
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < count; ++i) posix_spawn_file_actions_adddup2(&actions, copies[i].get(), i);
  posix_spawn_file_actions_addclosefrom_np(&actions, count);

  // In a session of its own it gets no Ctrl-C, and can still read a terminal.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  pid_t pid = 0;
  const int error = posix_spawn(&pid, arguments.front().c_str(), &actions, &attributes,
                                pointers_to(arguments).data(), pointers_to(entries).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot start " + arguments.front());
  return pid;
}

std::string signal_name(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

}  // namespace bulkhead::posix
