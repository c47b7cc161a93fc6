#include <errno.h>
#include <stddef.h>

#include "runtime.h"

void report_shortfall(const char* consequence) {
  static size_t count;
  if (count < sizeof bh_link->shortfalls / sizeof *bh_link->shortfalls) {
    bh_link->shortfalls[count++] = consequence;
  }
}

void* private_symbol(const char* name, const char* consequence) {
  void* symbol = dlsym(RTLD_NEXT, name);
  if (symbol == NULL) report_shortfall(consequence);
  return symbol;
}

int host_result(int result) {
  if (result == -1) errno = bh_link->host_errno();
  return result;
}

static void after_fork(void) {
  bh_link->forked();
  reset_malloc_caches_after_fork();
}

__attribute__((constructor)) void set_up(void) {
  /* The first call is on the loading thread, before this namespace has any other. */
  static bool started;
  if (started) return;
  started = true;

  bh_link->enter_thread = enter_thread;
  bh_link->leave_thread = leave_thread;
  bh_link->finalize = finalize;
  bh_link->timers = count_timers;
  bh_link->each_library = each_library;
  set_up_signal_masks();
  set_up_thread_locals();
  set_up_process();
  set_up_notifications();
  set_up_threads();
  pthread_atfork(NULL, NULL, after_fork);
}
