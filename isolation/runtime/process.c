/* What a program expects to have to itself: its environment, its stdio, its exit and its user. */
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime.h"

extern void __cxa_finalize(void* library);

static pid_t worker;
static __typeof__(&exit) own_exit, own_quick_exit;

static bool in_worker(void) { return getpid() == worker; }

static void report_exit(int status, void* unused) {
  (void)unused;
  if (!in_worker()) return;
  /* Not fflush(NULL), which waits for any thread that is blocked in a read. */
  fflush(stdout);
  bh_link->exiting(status);
}

/* Reported at once: static destructors must not run while the worker's threads are in user code. */
INTERPOSED void exit(int status) {
  set_up();
  report_exit(status, NULL);
  own_exit(status);
  __builtin_unreachable();
}

INTERPOSED void _exit(int status) {
  if (in_worker()) bh_link->exiting(status);
  for (;;) syscall(SYS_exit_group, status);
}

INTERPOSED void _Exit(int status) { _exit(status); }

INTERPOSED void quick_exit(int status) {
  set_up();
  report_exit(status, NULL);
  own_quick_exit(status);
  __builtin_unreachable();
}

/* To change a user or group, a libc signals every thread, and only the host's handler is there. */
#define CREDENTIAL_CALLS(X)                            \
  X(setuid, (uid_t a), (a))                            \
  X(setgid, (gid_t a), (a))                            \
  X(seteuid, (uid_t a), (a))                           \
  X(setegid, (gid_t a), (a))                           \
  X(setreuid, (uid_t a, uid_t b), (a, b))              \
  X(setregid, (gid_t a, gid_t b), (a, b))              \
  X(setresuid, (uid_t a, uid_t b, uid_t c), (a, b, c)) \
  X(setresgid, (gid_t a, gid_t b, gid_t c), (a, b, c)) \
  X(setgroups, (size_t a, const gid_t* b), (a, b))     \
  X(initgroups, (const char* a, gid_t b), (a, b))

#define FORWARD_CREDENTIALS(name, parameters, arguments)                            \
  static __typeof__(&name) own_##name, host_##name;                                 \
  INTERPOSED int name parameters {                                                  \
    set_up();                                                                       \
    return in_worker() ? host_result(host_##name arguments) : own_##name arguments; \
  }
CREDENTIAL_CALLS(FORWARD_CREDENTIALS)

/* setenv changes the array in place, and every libc starts with the host's. */
static void copy_environment(void) {
  size_t count = 1;
  for (char** entry = environ; entry != NULL && *entry != NULL; ++entry) ++count;
  char** copy = (char**)calloc(count, sizeof *copy);
  if (copy == NULL) return;
  for (size_t i = 0; i + 1 < count; ++i) copy[i] = environ[i];
  environ = copy;
}

void set_up_process(void) {
  worker = getpid();
  own_exit = OWN(exit);
  own_quick_exit = OWN(quick_exit);
#define LOOK_UP_CREDENTIALS(name, parameters, arguments) \
  own_##name = OWN(name);                                \
  host_##name = HOST(name);
  CREDENTIAL_CALLS(LOOK_UP_CREDENTIALS)
  /* For err() and error(), which reach libc's exit without passing the one above. */
  on_exit(report_exit, NULL);
  copy_environment();
  if (bh_link->output >= 0) stdout->_fileno = bh_link->output;
  if (bh_link->error >= 0) stderr->_fileno = bh_link->error;
  setvbuf(stdout, NULL, _IOLBF, 0);
}

void finalize(void) {
  /* As in `exit`: this thread's thread_local objects, then statics and atexit, then stdio. */
  run_thread_local_destructors();
  __cxa_finalize(NULL);
  fflush(NULL);
}
