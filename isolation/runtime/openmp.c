/* LLVM's and Intel's OpenMP runtimes register in shared memory, or else in /tmp, under the
 * process's id, and abort if they find a second copy of themselves so. That check guards against
 * mixed symbols, which cannot happen between namespaces. Each namespace gets a name of its own, so
 * it still holds within one.
 */
#include "openmp.h"

#include <stdio.h>

#include "libc.h"

const char* name_in_namespace(const char* name, char buffer[NAME_MAX]) {
  if (name == NULL || strstr(name, "__KMP_REGISTERED_LIB_") == NULL) return name;
  snprintf(buffer, NAME_MAX, "%s_%s", name, strrchr(bh_link->root_path, '/') + 1);
  return buffer;
}

INTERPOSED int shm_open(const char* name, int flags, mode_t mode) {
  char buffer[NAME_MAX];
  return own_libc()->shm_open(name_in_namespace(name, buffer), flags, mode);
}

INTERPOSED int shm_unlink(const char* name) {
  char buffer[NAME_MAX];
  return own_libc()->shm_unlink(name_in_namespace(name, buffer));
}

INTERPOSED int unlink(const char* path) {
  char buffer[NAME_MAX];
  return own_libc()->unlink(name_in_namespace(path, buffer));
}
