/* A child process inherits its thread's signal mask. That must not include the signals which the
 * host has blocked there, for the sake of another thread that waits for them. */
#include <errno.h>
#include <sys/wait.h>

#include "libc.h"

static bool has_deferred_signals(void) { return in_worker() && bh_link->deferred_signals() != 0; }

struct spawn_call {
  __typeof__(&posix_spawn) function;
  pid_t* child;
  const char* program;
  const posix_spawn_file_actions_t* actions;
  const posix_spawnattr_t* attributes;
  char* const* arguments;
  char* const* variables;
  int error;
};

static void call_spawn(void* data) {
  struct spawn_call* call = data;
  call->error = call->function(call->child, call->program, call->actions, call->attributes,
                               call->arguments, call->variables);
}

static void with_own_mask(void (*call)(void*), void* data) {
  if (has_deferred_signals()) {
    bh_link->without_deferred_signals(call, data);
  } else {
    call(data);
  }
}

#define SPAWN(name)                                                                            \
  INTERPOSED int name(                                                                         \
      pid_t* child, const char* program, const posix_spawn_file_actions_t* actions,            \
      const posix_spawnattr_t* attributes, char* const arguments[], char* const variables[]) { \
    struct spawn_call call = {own_libc()->name, child,     program,   actions,                 \
                              attributes,       arguments, variables, 0};                      \
    with_own_mask(call_spawn, &call);                                                          \
    return call.error;                                                                         \
  }
SPAWN(posix_spawn)
SPAWN(posix_spawnp)

struct popen_call {
  const char* command;
  const char* mode;
  FILE* pipe;
};

static void call_popen(void* data) {
  struct popen_call* call = data;
  call->pipe = own_libc()->popen(call->command, call->mode);
}

INTERPOSED FILE* popen(const char* command, const char* mode) {
  struct popen_call call = {command, mode, NULL};
  with_own_mask(call_popen, &call);
  return call.pipe;
}

/* Not libc's with the mask changed, which would hold signals back until the command has ended. */
INTERPOSED int system(const char* command) {
  if (command == NULL || !has_deferred_signals()) return own_libc()->system(command);
  char* const arguments[] = {"sh", "-c", "--", (char*)command, NULL};
  pid_t child = 0;
  int status = 0;
  const int error = posix_spawn(&child, "/bin/sh", NULL, NULL, arguments, environ);
  if (error == 0) return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child ? status : -1;
  errno = error;
  return W_EXITCODE(127, 0);
}
