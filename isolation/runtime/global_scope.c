/* RTLD_GLOBAL outside the first namespace.
 *
 * Every object looks its symbols up in the search list of its namespace's first object, and
 * RTLD_GLOBAL appends to that list. The loader reaches it through a pointer in its record of the
 * namespace, which it sets for the first namespace only, and so it crashes in any other. Nothing
 * else is missing. The first namespace's record shows where the list lies within an object, and
 * this file sets the pointer alike. It writes nothing unless both records look as expected. */
#include "global_scope.h"

#include <stdint.h>

#include "libc.h"
#include "loaded_objects.h"

/* How glibc's `struct link_namespaces` and `struct r_scope_elem` begin. */
struct search_list {
  struct link_map** objects;
  unsigned count;
};

struct namespace_record {
  struct link_map* first_object;
  unsigned object_count;
  struct search_list* global_scope;
};

enum { LARGEST_LINK_MAP = 4096 };

static struct namespace_record* find_record(char* records, const struct link_map* root) {
  Dl_info unused;
  const ElfW(Sym)* symbol = NULL;
  if (dladdr1(records, &unused, (void**)&symbol, RTLD_DL_SYMENT) == 0 || symbol == NULL)
    return NULL;
  for (size_t at = 0; at + sizeof(struct namespace_record) <= symbol->st_size;
       at += sizeof(void*)) {
    struct namespace_record* record = (struct namespace_record*)(records + at);
    if (record->first_object == root) return record;
  }
  return NULL;
}

static bool connect_global_scope(void) {
  char* records = own_libc()->dlsym(RTLD_NEXT, "_rtld_global");
  const struct namespace_record* first = (const struct namespace_record*)records;
  if (first == NULL || first->first_object != _r_debug.r_map) return false;
  const uintptr_t offset = (uintptr_t)first->global_scope - (uintptr_t)first->first_object;
  struct link_map* root = root_object();
  struct namespace_record* own = find_record(records, root);
  if (offset >= LARGEST_LINK_MAP || own == NULL) return false;
  struct search_list* list = (struct search_list*)((char*)root + offset);
  if (list->count == 0 || list->count > own->object_count || list->objects[0] != root) return false;
  if (own->global_scope == NULL) own->global_scope = list;
  return own->global_scope == list;
}

bool has_global_scope(void) {
  static bool has_tried, is_connected;
  if (has_tried) return is_connected;
  has_tried = true;
  is_connected = connect_global_scope();
  if (!is_connected)
    report_shortfall("the loader's namespaces were not found, so RTLD_GLOBAL has no effect");
  return is_connected;
}
