// The host's half of a namespace's threads. The host's libc creates every one, because all libcs
// share one cache of stacks and would free each other's thread-local blocks from it.
#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <vector>

#include "isolation/namespace/active_context.hpp"
#include "isolation/runtime/link.h"

namespace bulkhead::isolation {

/// What the host keeps for one namespace's runtime.
struct Runtime : bh_link {
  Runtime();

  Context own_threads;     ///< for a thread that no component started
  Context ending_threads;  ///< for thread-local destructors
  std::atomic<int> threads{0};
  std::atomic<void (*)(int, siginfo_t*, void*)> cancel_handler{nullptr};
};

/// Sets the calling thread up for the runtime's libc, and tears that down when the thread ends.
void attach_thread(Runtime& runtime);

/// The threads that the topology's own code has started, and that have not ended.
std::vector<pid_t> threads_started_by(std::string_view topology);

/// Gives the calling thread a stack for signal handlers, so that an overflow can be reported.
void provide_signal_stack();

/// The signals by which a thread's crash is reported, and the one that asks for its stack.
constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
constexpr int stack_signal = 61;

/// What to do when user code calls `exit`. It must not return.
inline void (*on_user_exit)(int status) = nullptr;

}  // namespace bulkhead::isolation
