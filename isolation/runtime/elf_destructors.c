/* The loader runs .fini_array and DT_FINI when it unloads an object or the program exits, and a
 * namespace sees neither. They run here, each object's before those of the objects that it needs.
 */
#include "elf_destructors.h"

#include "libc.h"
#include "loaded_objects.h"

struct entry {
  struct link_map* object;
  bool is_visited;
};

struct objects {
  size_t count;
  struct entry* entries;
  size_t sorted_count;
  struct link_map** sorted; /* each comes after all that it needs */
};

/* NOLINTBEGIN(performance-no-int-to-ptr): ELF has addresses as numbers */
static ElfW(Addr) dynamic_value(const struct link_map* object, ElfW(Sxword) tag) {
  for (const ElfW(Dyn)* entry = object->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_ptr;
  }
  return 0;
}

static const char* string_table(const struct link_map* object) {
  /* The loader relocates this entry where the dynamic section is writable. */
  const ElfW(Addr) address = dynamic_value(object, DT_STRTAB);
  return (const char*)(address < object->l_addr ? object->l_addr + address : address);
}

static void run_destructors_of(const struct link_map* object) {
  typedef void (*destructor)(void);
  const destructor* array =
      (const destructor*)(object->l_addr + dynamic_value(object, DT_FINI_ARRAY));
  for (size_t i = dynamic_value(object, DT_FINI_ARRAYSZ) / sizeof *array; i > 0; --i)
    array[i - 1]();
  const ElfW(Addr) last = dynamic_value(object, DT_FINI);
  if (last != 0) ((destructor)(object->l_addr + last))();
}
/* NOLINTEND(performance-no-int-to-ptr) */

/* It then stays loaded, so a destructor's dlclose cannot run another's a second time. */
static struct link_map* pin(const char* name) {
  /* glibc 2.41 aborts if the loader's stand-in in a namespace is opened. */
  if (strncmp(basename(name), "ld-linux", strlen("ld-linux")) == 0) return NULL;
  return open_from_here(name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

static void visit(struct objects* all, struct entry* entry) {
  if (entry->is_visited) return;
  entry->is_visited = true;
  for (const ElfW(Dyn)* needed = entry->object->l_ld; needed->d_tag != DT_NULL; ++needed) {
    if (needed->d_tag != DT_NEEDED) continue;
    const struct link_map* object = pin(string_table(entry->object) + needed->d_un.d_val);
    for (size_t i = 0; i < all->count; ++i) {
      if (all->entries[i].object == object) visit(all, &all->entries[i]);
    }
  }
  all->sorted[all->sorted_count++] = entry->object;
}

struct names {
  size_t count;
  char** each;
};

static void add_name(void* data, const char* path) {
  struct names* names = data;
  char** longer = (char**)realloc((void*)names->each, (names->count + 1) * sizeof *longer);
  if (longer == NULL) return;
  names->each = longer;
  longer[names->count++] = strdup(path);
}

void run_elf_destructors(void) {
  struct names names = {0, NULL};
  each_library(add_name, &names);
  if (names.count == 0) return;
  struct objects all = {0, calloc(names.count, sizeof *all.entries), 0,
                        (struct link_map**)calloc(names.count, sizeof *all.sorted)};
  for (size_t i = 0; i < names.count; ++i) {
    struct link_map* object = names.each[i] != NULL ? pin(names.each[i]) : NULL;
    /* The loader itself is shared with the host, and has a stand-in here that is no real object. */
    const bool is_own = object != NULL && object->l_ld != NULL && object_at(object->l_ld) == object;
    if (is_own && all.entries != NULL && all.sorted != NULL)
      all.entries[all.count++].object = object;
    free(names.each[i]);
  }
  for (size_t i = all.count; i > 0; --i) visit(&all, &all.entries[i - 1]);
  for (size_t i = all.sorted_count; i > 0; --i) run_destructors_of(all.sorted[i - 1]);
  free((void*)all.sorted);
  free(all.entries);
  free((void*)names.each);
}
