/* The objects that the loader has mapped for this namespace. */
#include "loaded_objects.h"

#include <dlfcn.h>
#include <stddef.h>

#include "libc.h"

struct link_map* object_at(const void* address) {
  struct dl_find_object found;
  return _dl_find_object((void*)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

struct link_map* runtime_object(void) {
  static const char inside = 0;
  return object_at(&inside);
}

struct link_map* root_object(void) {
  struct link_map* object = runtime_object();
  while (object->l_prev != NULL) object = object->l_prev;
  return object;
}

struct visitor {
  void (*visit)(void* data, const char* path);
  void* data;
};

static int visit_library(struct dl_phdr_info* library, size_t size, void* data) {
  (void)size;
  const struct visitor* visitor = data;
  visitor->visit(visitor->data, library->dlpi_name);
  return 0;
}

/* Here and not in the host, because dl_iterate_phdr lists its caller's namespace. */
void each_library(void (*visit)(void* data, const char* path), void* data) {
  if (!in_worker()) {
    /* A thread that a child lacks may have held the lock of dl_iterate_phdr. */
    for (const struct link_map* it = root_object(); it != NULL; it = it->l_next)
      visit(data, it->l_name);
    return;
  }
  struct visitor visitor = {visit, data};
  dl_iterate_phdr(visit_library, &visitor);
}
