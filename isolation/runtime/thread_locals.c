/* Destructors of thread_local objects. libc takes the loader's lock to register one, so a static
 * constructor that waits for a thread with such an object would wait for ever. While the namespace
 * loads they go on a list here; the lock only serves to keep their library from being unloaded. */
#include "thread_locals.h"

#include <stdlib.h>

#include "libc.h"

struct destructor {
  void (*function)(void*);
  void* object;
  struct destructor* earlier;
};

static void (*run_own)(void);
static __thread struct destructor* latest;

void set_up_thread_locals(void) {
  run_own = __extension__(void (*)(void)) private_symbol(
      "__call_tls_dtors", "no __call_tls_dtors, so thread_local destructors will not run");
}

int __cxa_thread_atexit_impl(void (*function)(void*), void* object, void* library) {
  if (!__atomic_load_n(&bh_link->loading, __ATOMIC_ACQUIRE)) {
    return own_libc()->__cxa_thread_atexit_impl(function, object, library);
  }
  struct destructor* added = malloc(sizeof *added);
  if (added == NULL) return -1;
  *added = (struct destructor){function, object, latest};
  latest = added;
  return 0;
}

void run_thread_local_destructors(void) {
  /* libc's are the later ones, and each destructor may register more. */
  for (;;) {
    if (run_own != NULL) run_own();
    if (latest == NULL) return;
    const struct destructor next = *latest;
    free(latest);
    latest = next.earlier;
    next.function(next.object);
  }
}
