/* dlopen and dlsym from inside a namespace.
 *
 * libc tells the caller's namespace, RUNPATH and scope by the return address, so each function here
 * has to end in a tail call where that matters. The build always optimises this file for that. */
#include <limits.h>
#include <stdio.h>

#include "global_scope.h"
#include "libc.h"
#include "loaded_objects.h"

/* Whether the last call went to `process_libc`, which then has its error. */
static __thread bool has_borrowed_error;

/* Where the loader searches for that object, joined by colons. The caller frees it. */
static char* search_path_of(struct link_map* object) {
  Dl_serinfo sizes;
  if (dlinfo(object, RTLD_DI_SERINFOSIZE, &sizes) != 0) return NULL;
  Dl_serinfo* path = malloc(sizes.dls_size);
  char* joined = calloc(1, sizes.dls_size);
  if (path != NULL && joined != NULL) {
    *path = sizes;
    const bool is_known = dlinfo(object, RTLD_DI_SERINFO, path) == 0;
    char* end = joined;
    for (unsigned i = 0; is_known && i < path->dls_cnt; ++i)
      end = stpcpy(stpcpy(end, i > 0 ? ":" : ""), path->dls_serpath[i].dls_name);
  }
  free(path);
  return joined;
}

/* RTLD_DEEPBIND prefers what the opened object needs, and so libc to this runtime. The library is
 * therefore loaded by a parent that needs the runtime too. A parent also names what the library
 * needs from the bundle. False if that fails, as dlerror tells. */
__attribute__((noinline)) static bool load_by_parent(const char* file, int flags, void* caller) {
  void* loaded = open_from_here(file, RTLD_LAZY | RTLD_NOLOAD);
  if (loaded != NULL) return dlclose(loaded) == 0;
  struct link_map* object = object_at(caller);
  char* folders = strchr(file, '/') == NULL && object != NULL ? search_path_of(object) : NULL;
  const char* parent = bh_link->make_parent(bh_link, file, folders != NULL ? folders : "");
  free(folders);
  return parent == NULL || open_from_here(parent, flags & ~RTLD_GLOBAL) != NULL;
}

__attribute__((noinline)) static Lmid_t namespace_of(struct link_map* object) {
  Lmid_t id = LM_ID_BASE;
  if (object != NULL) dlinfo(object, RTLD_DI_LMID, &id);
  return id;
}

/* libc would take the worker for the caller if that is generated code, or if a constructor or a
 * thread's function ends in a tail call. */
static bool is_foreign(const void* caller) {
  return namespace_of(object_at(caller)) != namespace_of(runtime_object());
}

static int flags_for_libc(int flags) {
  return flags & ~(has_global_scope() ? RTLD_DEEPBIND : RTLD_DEEPBIND | RTLD_GLOBAL);
}

__attribute__((noinline)) static bool is_redirected(const char* file) {
  char buffer[PATH_MAX];
  return bh_link->redirect_library(bh_link, file, buffer) != NULL;
}

__attribute__((noinline)) static void* open_redirected(const char* file, int flags) {
  char buffer[PATH_MAX];
  const char* path = bh_link->redirect_library(bh_link, file, buffer);
  if (path == NULL) path = file;
  const bool has_parent = in_worker() && (flags & RTLD_NOLOAD) == 0 &&
                          ((flags & RTLD_DEEPBIND) != 0 || bh_link->needs_parent(bh_link, path));
  if (has_parent && !load_by_parent(path, flags, NULL)) return NULL;
  return open_from_here(path, flags_for_libc(flags));
}

INTERPOSED void* dlopen(const char* file, int flags) {
  const struct own_functions* own = own_libc();
  has_borrowed_error = false;
  /* "The program" is the root object here, which is global as it is. */
  if (file == NULL || *file == '\0')
    return open_from_here(bh_link->root_path, flags & ~RTLD_GLOBAL);
  if (bh_link->redirect_library != NULL && is_redirected(file)) return open_redirected(file, flags);
  void* caller = __builtin_return_address(0);
  /* A parent would expand $ORIGIN to its own place. */
  const bool binds_deeply =
      (flags & (RTLD_DEEPBIND | RTLD_NOLOAD)) == RTLD_DEEPBIND && strchr(file, '$') == NULL;
  if (binds_deeply && in_worker() && !load_by_parent(file, flags, caller)) return NULL;
  flags = flags_for_libc(flags);
  return is_foreign(caller) ? open_from_here(file, flags) : own->dlopen(file, flags);
}

/* The program's namespace is this one. */
INTERPOSED void* dlmopen(Lmid_t id, const char* file, int flags) {
  if (id == LM_ID_BASE || id == namespace_of(runtime_object())) return dlopen(file, flags);
  return own_libc()->dlmopen(id, file, flags);
}

/* A handle leads past the runtime, straight to libc. */
__attribute__((noinline)) static void* interposed_instead(void* symbol, const char* name) {
  const struct own_functions* own = own_libc();
  if (symbol == NULL || object_at(symbol) != object_at(__extension__(void*) own->dlsym))
    return symbol;
  static void* _Atomic runtime;
  if (runtime == NULL) runtime = open_from_here(runtime_object()->l_name, RTLD_LAZY | RTLD_NOLOAD);
  void* first = runtime != NULL ? own->dlsym(runtime, name) : NULL;
  own->dlerror();
  return first != NULL && object_at(first) == runtime_object() ? first : symbol;
}

/* Before glibc 2.37 the loader throws its errors to the host's libc. When a search of the caller's
 * scope fails in another libc, the thread stays marked as reading that scope, and the next dlopen
 * or dlclose that changes one waits for ever. So the host's libc does these searches. */
static void* handle_for_search(void* handle, const void* caller) {
  /* An object is its own handle. */
  void* searched = is_foreign(caller) ? root_object() : handle;
  has_borrowed_error = true;
  return searched;
}

INTERPOSED void* dlsym(void* handle, const char* name) {
  if (handle == RTLD_DEFAULT || handle == RTLD_NEXT)
    return process_libc()->dlsym(handle_for_search(handle, __builtin_return_address(0)), name);
  has_borrowed_error = false;
  return interposed_instead(own_libc()->dlsym(handle, name), name);
}

INTERPOSED void* dlvsym(void* handle, const char* name, const char* version) {
  if (handle == RTLD_DEFAULT || handle == RTLD_NEXT) {
    return process_libc()->dlvsym(handle_for_search(handle, __builtin_return_address(0)), name,
                                  version);
  }
  has_borrowed_error = false;
  return interposed_instead(own_libc()->dlvsym(handle, name, version), name);
}

INTERPOSED char* dlerror(void) {
  char* own = own_libc()->dlerror();
  const bool is_borrowed = own == NULL && has_borrowed_error;
  has_borrowed_error = false;
  return is_borrowed ? process_libc()->dlerror() : own;
}
