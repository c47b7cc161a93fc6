/* The link between the host and the runtime inside one namespace.
 *
 * The root object exports a pointer to this struct as `bh_link`. The loader binds that before any
 * constructor runs, so the runtime can serve a static constructor that starts a thread. The worker
 * and the runtime are always of one release, so this is no stable interface. */
#ifndef BULKHEAD_RUNTIME_LINK_H
#define BULKHEAD_RUNTIME_LINK_H

#include <pthread.h>
#include <signal.h>

/* NOLINTBEGIN(modernize-*): this header is C. */
struct bh_link {
  /* Set by the host. */
  const char* root_path;
  int output; /* descriptors for stdout and stderr, or -1 */
  int error;
  int loading;               /* the loader's lock is held for this namespace; read it atomically */
  const int* report_signals; /* those that no thread may block, and then a zero */
  int (*create_thread)(struct bh_link* link, pthread_t* thread, const pthread_attr_t* attributes,
                       void* (*routine)(void*), void* argument);
  /* Takes over the calling thread, which the host's libc started for a notification. */
  void (*adopt_thread)(struct bh_link* link);
  /* Runs `install`, which makes this libc install its signal handlers, and shares them out. */
  void (*share_signals)(struct bh_link* link, void (*install)(void));
  void* (*host_function)(const char* name);
  int (*host_errno)(void);
  void (*exiting)(int status);
  void (*forked)(void);

  /* Set by the runtime. */
  void (*enter_thread)(void);
  void (*leave_thread)(void);
  void (*finalize)(void);
  int (*timers)(void);
  void (*each_library)(void (*visit)(void* data, const char* path), void* data);
  const char* shortfalls[8];
};
/* NOLINTEND(modernize-*) */

#endif
