/* The namespace runtime. It stands before a namespace's libc and mends what goes wrong when one
 * process has several. It depends on libc alone. */
#ifndef BULKHEAD_RUNTIME_H
#define BULKHEAD_RUNTIME_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

#include "link.h"

#define INTERPOSED __attribute__((visibility("default")))

/* This namespace's libc's own version of a function, and the host's libc's. Both take the loader's
 * lock, so they are looked up at set-up and never on a new thread. */
#define OWN(name) (__extension__(__typeof__(&name)) dlsym(RTLD_NEXT, #name))
#define HOST(name) (__extension__(__typeof__(&name)) bh_link->host_function(#name))

extern INTERPOSED struct bh_link* const bh_link;

/* Safe to repeat. Libraries that the node supplies are initialised before the runtime, so whatever
 * their constructors may call starts with this. */
void set_up(void);
/* A symbol that glibc does not promise. If it is gone, `consequence` is reported. */
void* private_symbol(const char* name, const char* consequence);
void report_shortfall(const char* consequence);
/* Takes over the host's errno if `result` is -1. */
int host_result(int result);

void set_up_threads(void);
void enter_thread(void);
void leave_thread(void);

void set_up_thread_locals(void);
void run_thread_local_destructors(void);

void set_up_signal_masks(void);

void run_key_destructors(void);

/* The first runs on the loading thread, and the second on a thread that has not used malloc. */
void find_libc_thread_block(void);
void find_malloc_words(void);
void adopt_malloc_cache(void);
void pass_on_malloc_cache(void);
void reset_malloc_caches_after_fork(void);

void set_up_notifications(void);
int count_timers(void);

void set_up_process(void);
void finalize(void);
void each_library(void (*visit)(void* data, const char* path), void* data);

#endif
