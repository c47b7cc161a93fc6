/* The loader allocates with the host's malloc: for a new thread, for thread-locals and in dlopen. A
 * namespace's fork takes only its own libc's locks, so in the child one of the host's may be held
 * for ever. There the loader's pointers to that malloc are turned to this namespace's. */
#include "loader_heap.h"

#include <malloc.h>
#include <stdint.h>

#include "libc.h"
#include "loaded_objects.h"

/* The blocks that were allocated since the fork. They carry no mark of their own, since libc frees
 * some of them directly when it uses a thread's stack again. An entry then stays, and does no harm.
 */
struct entry {
  struct entry* next;
  void* block;
};

enum { BUCKETS = 251 };
static struct entry* buckets[BUCKETS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Takes the block's entry out, if it has one, and puts `added` in. The caller frees the result. */
static struct entry* exchange_entry(const void* block, struct entry* added) {
  pthread_mutex_lock(&lock);
  struct entry** place = &buckets[(uintptr_t)block % BUCKETS];
  while (*place != NULL && (*place)->block != block) place = &(*place)->next;
  struct entry* found = *place;
  if (found != NULL) *place = found->next;
  if (added != NULL) {
    added->next = *place;
    __atomic_store_n(place, added, __ATOMIC_RELEASE);
  }
  pthread_mutex_unlock(&lock);
  return found;
}

static void* registered(void* block) {
  struct entry* entry = block != NULL ? malloc(sizeof *entry) : NULL;
  if (entry == NULL) {
    free(block);
    return NULL;
  }
  entry->block = block;
  free(exchange_entry(block, entry));
  return block;
}

static void* allocate(size_t size) { return registered(malloc(size)); }
static void* allocate_zeroed(size_t count, size_t size) { return registered(calloc(count, size)); }

/* What the host has allocated before the fork stays. */
static void release(void* block) {
  struct entry* entry = exchange_entry(block, NULL);
  if (entry != NULL) free(block);
  free(entry);
}

/* It only reads the block's header, and so takes no lock. */
static __typeof__(&malloc_usable_size) size_of_hosts;

static void* reallocate(void* block, size_t size) {
  void* larger = allocate(size);
  if (larger == NULL || block == NULL) return larger;
  struct entry* entry = exchange_entry(block, NULL);
  const size_t old_size = entry != NULL ? malloc_usable_size(block) : size_of_hosts(block);
  memcpy(larger, block, old_size < size ? old_size : size);
  if (entry != NULL) free(block);
  free(entry);
  return larger;
}

enum { FUNCTIONS = 4 };
static void** pointers[FUNCTIONS];

/* NOLINTBEGIN(performance-no-int-to-ptr): ELF has addresses as numbers */
static int search_loader(struct dl_phdr_info* object, size_t size, void* host_functions) {
  (void)size;
  if (object->dlpi_addr != _r_debug.r_ldbase) return 0;
  /* The stand-in for the loader in this namespace lists no segments, so its header has to tell. */
  const ElfW(Ehdr)* file = (const ElfW(Ehdr)*)object->dlpi_addr;
  const ElfW(Phdr)* segments = (const ElfW(Phdr)*)(object->dlpi_addr + file->e_phoff);
  for (int i = 0; i < file->e_phnum; ++i) {
    if (segments[i].p_type != PT_GNU_RELRO) continue;
    void** words = (void**)(object->dlpi_addr + segments[i].p_vaddr);
    for (size_t word = 0; word < segments[i].p_memsz / sizeof *words; ++word) {
      for (int function = 0; function < FUNCTIONS; ++function) {
        if (words[word] == ((void**)host_functions)[function]) pointers[function] = &words[word];
      }
    }
  }
  return 1;
}

void find_loader_heap(void) {
  void* host[FUNCTIONS] = {bh_link->host_function("malloc"), bh_link->host_function("free"),
                           bh_link->host_function("calloc"), bh_link->host_function("realloc")};
  size_of_hosts =
      __extension__(__typeof__(size_of_hosts)) bh_link->host_function("malloc_usable_size");
  dl_iterate_phdr(search_loader, (void*)host);
  if (pointers[0] != NULL && pointers[1] != NULL && pointers[2] != NULL && pointers[3] != NULL)
    return;
  pointers[0] = NULL;
  report_shortfall("the loader's malloc was not found, so a forked child may hang in a new thread");
}

void replace_loader_heap(void) {
  if (pointers[0] == NULL) return;
  pthread_mutex_init(&lock, NULL);
  void* const own[FUNCTIONS] = {__extension__(void*) allocate, __extension__(void*) release,
                                __extension__(void*) allocate_zeroed,
                                __extension__(void*) reallocate};
  const uintptr_t page_size = (uintptr_t)getpagesize();
  for (int i = 0; i < FUNCTIONS; ++i) {
    void* page = (void*)((uintptr_t)pointers[i] & ~(page_size - 1));
    if (mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0) return;
  }
  for (int i = 0; i < FUNCTIONS; ++i) *pointers[i] = own[i];
}
/* NOLINTEND(performance-no-int-to-ptr) */
