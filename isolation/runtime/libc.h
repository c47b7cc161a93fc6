/* The namespace runtime stands before a namespace's libc, and works around what goes wrong when one
 * process has several. It depends on libc alone.
 *
 * This is its lowest layer: the functions of the two libcs that it passes calls on to. Each other
 * file does one job on top of this, and start.c connects them with the host. Libraries that the
 * node supplies are initialised before the runtime, so no interposed function may rely on start.c.
 */
#ifndef BULKHEAD_RUNTIME_LIBC_H
#define BULKHEAD_RUNTIME_LIBC_H

#include <aio.h>
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <grp.h>
#include <mqueue.h>
#include <spawn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "link.h"

#define INTERPOSED __attribute__((visibility("default")))

/* The forms for large files are the same functions, with the same structs. */
_Static_assert(sizeof(long) == sizeof(off64_t), "only 64-bit systems are supported");
#define ALSO_NAMED(other, name) __asm__(".globl " #other "\n.set " #other ", " #name);

extern INTERPOSED struct bh_link* const bh_link;
INTERPOSED int __cxa_thread_atexit_impl(void (*function)(void*), void* object, void* library);

/* clang-format off */
#define OWN_FUNCTIONS(X)                                                                 \
  X(dlsym) X(dlvsym) X(dlerror) X(dlopen) X(dlmopen) X(exit) X(quick_exit) X(malloc) X(free) \
  X(pthread_create) X(pthread_cancel) X(pthread_sigmask) X(sigaction)                    \
  X(__cxa_thread_atexit_impl) X(strerror) X(strerror_l) X(strsignal) X(shm_open) X(shm_unlink) \
  X(kill) X(posix_spawn) X(posix_spawnp) X(popen) X(system) X(pthread_mutexattr_setprotocol) \
  X(openat) X(fopen) X(freopen) X(stat) X(lstat) X(fstatat) X(statx) X(access) X(eaccess) \
  X(faccessat) X(readlink) X(readlinkat) X(realpath) X(canonicalize_file_name) X(opendir) \
  X(scandir) X(ftw) X(nftw) X(glob) X(unlink) X(readdir) X(rewinddir) X(closedir) \
  X(renameat2) X(truncate) X(sigwait) X(sigtimedwait) X(sigwaitinfo) X(signalfd)

/* These work only in the libc that owns the threads and the loader. Most start or signal threads. */
#define PROCESS_FUNCTIONS(X)                                                             \
  X(dlsym) X(dlvsym) X(dlerror)                                                          \
  X(setuid) X(setgid) X(seteuid) X(setegid) X(setreuid) X(setregid) X(setresuid)         \
  X(setresgid) X(setgroups) X(initgroups) X(timer_create) X(timer_delete) X(mq_notify)   \
  X(aio_read) X(aio_write) X(aio_fsync) X(lio_listio) X(aio_suspend) X(aio_cancel) X(aio_error)
/* clang-format on */

#define FUNCTION_POINTER(name) __typeof__(&name) name;

struct own_functions {
  OWN_FUNCTIONS(FUNCTION_POINTER)
};

struct process_functions {
  PROCESS_FUNCTIONS(FUNCTION_POINTER)
};

/* Those of this namespace's libc. The first call looks all functions up, which takes the loader's
 * lock. It comes on the loading thread, since no thread can be created without it. */
const struct own_functions* own_libc(void);
/* The host's in the worker, and this namespace's in a child process. */
const struct process_functions* process_libc(void);
/* Takes over that libc's errno if `result` is -1. */
int process_result(int result);

/* libc's dlopen, with the runtime as its caller. */
void* open_from_here(const char* file, int flags);

/* False in the child of a fork or a vfork. */
bool in_worker(void);

/* A symbol that glibc does not promise. If it is gone, `consequence` is reported. */
void* private_symbol(const char* name, const char* consequence);
void report_shortfall(const char* consequence);

#endif
