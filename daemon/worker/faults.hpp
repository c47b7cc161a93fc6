// Reports where a thread is when it crashes, calls exit or is stuck. The report is written from a
// signal handler, so it holds bare addresses, and another process turns those into names.
#pragma once

#include <pthread.h>

namespace bulkhead::worker {

void install_fault_handlers();

/// Interrupts a thread, which reports its stack and carries on.
void request_stuck_report(pthread_t thread);

}  // namespace bulkhead::worker
