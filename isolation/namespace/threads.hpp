// The host's half of a namespace's threads. The host's libc creates every one, because all libcs
// share one cache of stacks and would free each other's thread-local blocks from it.
#pragma once

#include <atomic>
#include <csignal>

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

/// Gives the calling thread a stack for signal handlers, so that an overflow can be reported.
void provide_signal_stack();

/// What to do when user code calls `exit`. It must not return.
inline void (*on_user_exit)(int status) = nullptr;

}  // namespace bulkhead::isolation
