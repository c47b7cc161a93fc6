/* dlopen from inside a namespace. */
#include <link.h>
#include <stddef.h>

#include "runtime.h"

/* libc tells the caller's namespace and RUNPATH by the return address, so this has to end in a tail
 * call. The build always optimises this file for that reason. */
INTERPOSED void* dlopen(const char* file, int flags) {
  static _Atomic(__typeof__(&dlopen)) own_dlopen;
  if (own_dlopen == NULL) own_dlopen = OWN(dlopen);
  /* "The program" is the root object here. RTLD_GLOBAL crashes outside the first namespace, and
   * RTLD_DEEPBIND would bind the library to libc, past this runtime. */
  return own_dlopen(file != NULL && *file != '\0' ? file : bh_link->root_path,
                    flags & ~(RTLD_GLOBAL | RTLD_DEEPBIND));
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
  struct visitor visitor = {visit, data};
  dl_iterate_phdr(visit_library, &visitor);
}
