// Tells a deadlock from a call that is only slow, by what the kernel says that threads wait for.
//
// A restart would break a call that legitimately takes an hour, so only two things count. One is a
// cycle of threads, each waiting for a mutex that the next one holds or for the next one's end. The
// other is a standstill, in which every thread that runs the plugins' code waits for another thread
// with no timeout. A thread that computes, sleeps or waits for a descriptor may yet end the wait,
// and so may a plugin's task that is idle.
#pragma once

#include <sys/types.h>

#include <span>

namespace bulkhead::worker {

/// Whether the thread waits for a cycle of threads, which it may be a part of.
bool waits_for_cycle(pid_t thread);

/// Whether each of the threads waits, with no timeout, for another thread of this process.
bool all_wait_for_others(std::span<const pid_t> threads);

}  // namespace bulkhead::worker
