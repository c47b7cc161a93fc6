/* The link between the host and the runtime inside one namespace.
 *
 * The root object exports a pointer to this struct as `bh_link`. The loader binds that before any
 * constructor runs, so the runtime can serve a static constructor that starts a thread. The worker
 * and the runtime are always of one release, so this is no stable interface. */
#ifndef BULKHEAD_RUNTIME_LINK_H
#define BULKHEAD_RUNTIME_LINK_H

#include <pthread.h>
#include <signal.h>
#include <stdint.h>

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
  /* As sigaction, on the namespace's own table. It returns an error number. */
  int (*change_action)(struct bh_link* link, int signal, const struct sigaction* action,
                       struct sigaction* previous);
  /* The calling thread now blocks `mask`. It has just asked for `requested` to be blocked. */
  void (*mask_changed)(const sigset_t* mask, const sigset_t* requested);
  /* The calling thread, which blocks `mask`, is about to wait for `awaited`. */
  void (*awaits)(const sigset_t* mask, const sigset_t* awaited);
  /* The signals that the host has blocked on the calling thread. Signal 1 is the lowest bit. */
  uint64_t (*deferred_signals)(void);
  /* Unblocks those for a short call. Any that comes meanwhile is sent again afterwards. */
  void (*without_deferred_signals)(void (*call)(void* data), void* data);
  /* How many of the calling thread's namespaces have set `has_priority_ceilings`. */
  int (*count_priority_ceiling_users)(void);
  /* As Redirects::file and Redirects::library. Both are null if the bundle redirects nothing. */
  const char* (*redirect)(struct bh_link* link, const char* path, char* buffer);
  const char* (*redirect_library)(struct bh_link* link, const char* name, char* buffer);
  /* Whether the library at that path needs any that only a parent can lead the loader to. */
  int (*needs_parent)(struct bh_link* link, const char* library);
  /* The path of a new object that needs `library`, found in `folders`, then those, and then the
   * runtime. */
  const char* (*make_parent)(struct bh_link* link, const char* library, const char* folders);
  void* (*host_function)(const char* name);
  int (*host_errno)(void);
  void (*exiting)(int status);
  void (*forked)(struct bh_link* link);

  /* Set by the runtime. */
  void (*enter_thread)(void);
  void (*leave_thread)(void);
  /* Lets a signal handler use this libc on any thread. It is async-signal-safe. */
  void (*enter_handler)(void);
  void (*finalize)(void);
  int (*timers)(void);
  void (*each_library)(void (*visit)(void* data, const char* path), void* data);
  int has_priority_ceilings; /* read it atomically */
  const char* shortfalls[8];
};
/* NOLINTEND(modernize-*) */

#endif
