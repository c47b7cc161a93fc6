/* Preloaded into a daemon. While the file $FAULT_PLAN holds "N ERRNO", the Nth operation from then
 * on that changes a file fails with that error. With ERRNO 0 the process dies there instead, and
 * with a negative N all operations from the -Nth on fail. Reaching it creates $FAULT_PLAN.hit. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static char plan[4096];

__attribute__((constructor)) static void read_environment(void) {
  const char* given = getenv("FAULT_PLAN");
  snprintf(plan, sizeof plan, "%s", given != NULL ? given : "");
  unsetenv("LD_PRELOAD"); /* Workers are left alone. */
}

static bool fails(void) {
  static atomic_long seen;
  char text[sizeof plan + 8] = "";
  const int file = (int)syscall(SYS_openat, AT_FDCWD, plan, O_RDONLY);
  if (file < 0) return (seen = 0) != 0;
  (void)!read(file, text, sizeof text - 1);
  close(file);
  char* rest = NULL;
  const long wanted = strtol(text, &rest, 10);
  const int error = (int)strtol(rest, NULL, 10);
  const long now = ++seen;
  if (wanted > 0 ? now != wanted : now < -wanted) return false;
  snprintf(text, sizeof text, "%s.hit", plan);
  close((int)syscall(SYS_openat, AT_FDCWD, text, O_WRONLY | O_CREAT, 0600));
  if (error == 0) raise(SIGKILL);
  errno = error;
  return true;
}

static bool is_file(int descriptor) {
  struct stat status;
  return descriptor > STDERR_FILENO && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

#define REAL(name) (__extension__(__typeof__(&name)) dlsym(RTLD_NEXT, #name))
#define FAILING(result, name, parameters, arguments, counts, failure) \
  result name parameters { return (counts) && fails() ? (failure) : REAL(name) arguments; }

FAILING(ssize_t, write, (int a, const void* b, size_t c), (a, b, c), is_file(a), -1)
FAILING(ssize_t, pwrite64, (int a, const void* b, size_t c, off64_t d), (a, b, c, d), true, -1)
FAILING(int, fsync, (int a), (a), true, -1)
FAILING(int, fdatasync, (int a), (a), true, -1)
FAILING(int, syncfs, (int a), (a), true, -1)
FAILING(int, rename, (const char* a, const char* b), (a, b), true, -1)
FAILING(int, link, (const char* a, const char* b), (a, b), true, -1)
FAILING(int, unlink, (const char* a), (a), true, -1)
FAILING(int, mkdir, (const char* a, mode_t b), (a, b), true, -1)
FAILING(char*, mkdtemp, (char* a), (a), true, NULL)
FAILING(FILE*, fopen, (const char* a, const char* b), (a, b), *b != 'r', NULL)

#define FAILING_OPEN(name)                                                         \
  int name(const char* path, int flags, ...) {                                     \
    va_list rest;                                                                  \
    va_start(rest, flags);                                                         \
    const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;         \
    va_end(rest);                                                                  \
    return (flags & O_CREAT) != 0 && fails() ? -1 : REAL(name)(path, flags, mode); \
  }
FAILING_OPEN(open)
FAILING_OPEN(open64)
