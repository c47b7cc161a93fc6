/* Preloaded, so that the worker's own namespace uses OpenSSL on every thread that it starts: an
 * error is raised before the thread's work, and must be the only one there after it. */
#include <dlfcn.h>
#include <openssl/err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { REASON = 99 };

struct start {
  void* (*routine)(void*);
  void* argument;
};

static void* run(void* data) {
  const struct start start = *(struct start*)data;
  free(data);
  ERR_raise(ERR_LIB_USER, REASON);
  void* result = start.routine(start.argument);
  const int is_own = ERR_GET_REASON(ERR_get_error()) == REASON && ERR_get_error() == 0;
  fputs(is_own ? "the host's error queue held its own error to the end\n"
               : "error queues were crossed\n",
        stderr);
  return result;
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*),
                   void* argument) {
  struct start* start = malloc(sizeof *start);
  *start = (struct start){routine, argument};
  return (__extension__(__typeof__(&pthread_create)) dlsym(RTLD_NEXT, "pthread_create"))(
      thread, attributes, run, start);
}
