/* glibc's malloc gives each thread a cache, and frees it only in threads that the same libc
 * created. Ours come from the host's, so each would leak up to 228 kB.
 *
 * No exported function frees a cache, but one can be handed on. All that ties it to a thread is a
 * few words of libc's thread-local block, which show themselves by changing at a thread's first
 * malloc. A thread that ends leaves those words here, and a new one takes them up. So there are
 * never more caches than there once were threads at the same time. */
#include "malloc_cache.h"

#include <errno.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "libc.h"

enum { MOST_WORDS = 4, MOST_BLOCK_WORDS = 512 };

struct spare {
  struct spare* next;
  uintptr_t words[MOST_WORDS];
};

static ptrdiff_t block_offset; /* from errno */
static size_t block_words;
static size_t word_count;
static size_t positions[MOST_WORDS];
static uintptr_t unused_values[MOST_WORDS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct spare* spares;

static volatile uintptr_t* block(void) { return (uintptr_t*)((char*)&errno + block_offset); }

static int find_block(struct dl_phdr_info* object, size_t size, void* unused) {
  (void)size;
  (void)unused;
  for (int i = 0; i < object->dlpi_phnum; ++i) {
    const ElfW(Phdr)* segment = &object->dlpi_phdr[i];
    const uintptr_t inside = (uintptr_t)&errno - (uintptr_t)object->dlpi_tls_data;
    if (segment->p_type == PT_TLS && inside < segment->p_memsz) {
      block_offset = -(ptrdiff_t)inside;
      block_words = segment->p_memsz / sizeof(uintptr_t);
      return 1;
    }
  }
  return 0;
}

void find_libc_thread_block(void) {
  /* The loader reports a block only once this thread has asked it for something in there. */
  (void)!own_libc()->dlsym(RTLD_NEXT, "errno");
  dl_iterate_phdr(find_block, NULL);
}

void find_malloc_words(void) {
  uintptr_t before[MOST_BLOCK_WORDS];
  const size_t size = block_words <= MOST_BLOCK_WORDS ? block_words : 0;
  errno = 0;
  for (size_t i = 0; i < size; ++i) before[i] = block()[i];
  own_libc()->free(own_libc()->malloc(1));
  errno = 0;

  size_t changed = 0;
  for (size_t i = 0; i < size; ++i) {
    if (block()[i] == before[i]) continue;
    if (changed < MOST_WORDS) {
      positions[changed] = i;
      unused_values[changed] = before[i];
    }
    ++changed;
  }
  if (changed == 0 || changed > MOST_WORDS) {
    report_shortfall("malloc's thread cache was not found, so each ended thread will leak it");
  } else {
    word_count = changed;
  }
}

static bool has_cache(void) {
  for (size_t i = 0; i < word_count; ++i) {
    if (block()[positions[i]] != unused_values[i]) return true;
  }
  return false;
}

void adopt_malloc_cache(void) {
  if (has_cache()) return;
  pthread_mutex_lock(&lock);
  struct spare* spare = spares;
  if (spare != NULL) spares = spare->next;
  pthread_mutex_unlock(&lock);
  if (spare == NULL) return;
  for (size_t i = 0; i < word_count; ++i) block()[positions[i]] = spare->words[i];
  own_libc()->free(spare);
}

void pass_on_malloc_cache(void) {
  struct spare* spare = has_cache() ? own_libc()->malloc(sizeof *spare) : NULL;
  if (spare == NULL) return;
  for (size_t i = 0; i < word_count; ++i) {
    spare->words[i] = block()[positions[i]];
    block()[positions[i]] = unused_values[i];
  }
  pthread_mutex_lock(&lock);
  spare->next = spares;
  spares = spare;
  pthread_mutex_unlock(&lock);
}

void reset_malloc_caches_after_fork(void) {
  pthread_mutex_init(&lock, NULL);
  spares = NULL;
}
