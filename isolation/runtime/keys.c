/* Thread-specific keys. Every libc numbers its keys from 0 and keeps their values in one array in
 * the thread, so two libcs overwrite each other's. Here each namespace has a table of its own. */
#include "keys.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stddef.h>
#include <threads.h>

#include "libc.h"

/* A key's generation is odd while it is in use. A value counts only for the generation that set
 * it, so a key that is deleted and made again starts out null in every thread. */
static struct {
  _Atomic unsigned generation;
  void (*_Atomic destructor)(void*);
} keys[PTHREAD_KEYS_MAX];

/* Not allocated with calloc: an allocator such as jemalloc sets a key from inside it. */
static __thread struct {
  unsigned end;
  unsigned generations[PTHREAD_KEYS_MAX];
  void* values[PTHREAD_KEYS_MAX];
} own;

INTERPOSED int pthread_key_create(pthread_key_t* key, void (*destructor)(void*)) {
  for (unsigned i = 0; i < PTHREAD_KEYS_MAX; ++i) {
    unsigned seen = keys[i].generation;
    if (seen % 2 == 0 && atomic_compare_exchange_strong(&keys[i].generation, &seen, seen + 1)) {
      keys[i].destructor = destructor;
      *key = i;
      return 0;
    }
  }
  return EAGAIN;
}

/* libstdc++ and others call it by this name */
INTERPOSED int __pthread_key_create(pthread_key_t* key, void (*destructor)(void*)) {
  return pthread_key_create(key, destructor);
}

static bool in_use(pthread_key_t key) {
  return key < PTHREAD_KEYS_MAX && keys[key].generation % 2 == 1;
}

INTERPOSED int pthread_key_delete(pthread_key_t key) {
  if (!in_use(key)) return EINVAL;
  ++keys[key].generation;
  return 0;
}

INTERPOSED void* pthread_getspecific(pthread_key_t key) {
  if (key >= PTHREAD_KEYS_MAX || own.generations[key] != keys[key].generation) return NULL;
  return own.values[key];
}

INTERPOSED int pthread_setspecific(pthread_key_t key, const void* value) {
  if (!in_use(key)) return EINVAL;
  own.generations[key] = keys[key].generation;
  own.values[key] = (void*)value;
  if (key >= own.end) own.end = key + 1;
  return 0;
}

INTERPOSED int tss_create(tss_t* key, tss_dtor_t destructor) {
  return pthread_key_create(key, destructor) == 0 ? thrd_success : thrd_error;
}

INTERPOSED void tss_delete(tss_t key) { pthread_key_delete(key); }

INTERPOSED void* tss_get(tss_t key) { return pthread_getspecific(key); }

INTERPOSED int tss_set(tss_t key, void* value) {
  return pthread_setspecific(key, value) == 0 ? thrd_success : thrd_error;
}

void run_key_destructors(void) {
  /* A destructor may set a value again, and jemalloc's relies on being called again if it does. */
  for (int round = 0; round < PTHREAD_DESTRUCTOR_ITERATIONS && own.end > 0; ++round) {
    const unsigned end = own.end;
    own.end = 0;
    for (unsigned key = 0; key < end; ++key) {
      void* value = pthread_getspecific(key);
      void (*destructor)(void*) = keys[key].destructor;
      own.values[key] = NULL;
      if (value != NULL && destructor != NULL) destructor(value);
    }
  }
}
