/* When a thread first locks a mutex with PTHREAD_PRIO_PROTECT, libc allocates a table of ceilings
 * and keeps it in the thread's descriptor, which all libcs share. Whichever of them disposes of the
 * thread would free it. So the runtime takes it out first. It finds the place by watching a table
 * appear. */
#include "priority_ceilings.h"

#include <stdatomic.h>
#include <stdint.h>

#include "libc.h"

enum { MOST_DESCRIPTOR_WORDS = 512 };

static size_t descriptor_words;
/* Zero until the place is known. */
static _Atomic size_t table_word;

/* NOLINTNEXTLINE(performance-no-int-to-ptr): a pthread_t is the descriptor's address */
static void** descriptor(void) { return (void**)pthread_self(); }

/* The table is allocated even if the thread may not take that priority. */
static void* watch_table_appear(void* unused) {
  pthread_mutexattr_t attributes;
  pthread_mutex_t mutex;
  pthread_mutexattr_init(&attributes);
  own_libc()->pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_PROTECT);
  pthread_mutex_init(&mutex, &attributes);
  void* before[MOST_DESCRIPTOR_WORDS];
  memcpy((void*)before, (void*)descriptor(), descriptor_words * sizeof *before);
  if (pthread_mutex_lock(&mutex) == 0) pthread_mutex_unlock(&mutex);
  size_t found = 0;
  int count = 0;
  for (size_t word = 0; word < descriptor_words; ++word) {
    /* The thread's flags change too, and they are small numbers in either half of a word. */
    const uintptr_t value = (uintptr_t)descriptor()[word];
    const bool is_address = (uint32_t)value > UINT16_MAX || value >> 32 > UINT8_MAX;
    if (before[word] != NULL || !is_address) continue;
    found = word;
    ++count;
  }
  if (count == 1) table_word = found;
  return unused;
}

static void find_table(void) {
  const uint32_t* size = own_libc()->dlsym(RTLD_NEXT, "_thread_db_sizeof_pthread");
  descriptor_words = size != NULL ? *size / sizeof(void*) : 0;
  __atomic_store_n(&bh_link->has_priority_ceilings, 1, __ATOMIC_RELAXED);
  pthread_t thread;
  if (descriptor_words <= MOST_DESCRIPTOR_WORDS &&
      pthread_create(&thread, NULL, watch_table_appear, NULL) == 0) {
    pthread_join(thread, NULL);
  }
  if (table_word != 0) return;
  fputs(
      "bulkhead: glibc's table of priority ceilings was not found, so the wrong libc may free it\n",
      stderr);
}

INTERPOSED int pthread_mutexattr_setprotocol(pthread_mutexattr_t* attributes, int protocol) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (protocol == PTHREAD_PRIO_PROTECT && in_worker()) pthread_once(&once, find_table);
  return own_libc()->pthread_mutexattr_setprotocol(attributes, protocol);
}

void free_priority_ceilings(void) {
  if (table_word == 0) return;
  void* table = descriptor()[table_word];
  descriptor()[table_word] = NULL;
  /* Otherwise it may be another namespace's, and its 400 bytes stay. */
  if (bh_link->count_priority_ceiling_users() == 1) free(table);
}
