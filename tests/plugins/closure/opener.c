/* liba.so as a library that opens files at run time. Its function `a` returns what it finds: the
 * first line of the file DATA, what `b` returns in the library LIBRARY, or that of each library in
 * the folder PLUGINS. With BESIDE, these paths start from its own folder. NAMES is text that it
 * only holds. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static char answer[256];

#ifdef NAMES
const char names[] = "\0" NAMES;
#endif

static const char* path_of(const char* name) {
#ifdef BESIDE
  static char path[PATH_MAX];
  Dl_info self;
  dladdr(answer, &self);
  const int folder = (int)(strrchr(self.dli_fname, '/') - self.dli_fname);
  snprintf(path, sizeof path, "%.*s/%s", folder, self.dli_fname, name);
  return path;
#else
  return name;
#endif
}

#if defined LIBRARY || defined PLUGINS
static void ask(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  const char* (*b)(void) = library != NULL ? (const char* (*)(void))dlsym(library, "b") : NULL;
  const size_t used = strlen(answer);
  snprintf(answer + used, sizeof answer - used, "[%s]", b != NULL ? b() : "missing");
}
#endif

const char* a(void) {
  answer[0] = '\0';
#ifdef DATA
  FILE* file = fopen(path_of(DATA), "r");
  if (file == NULL) return "missing";
  if (fgets(answer, sizeof answer, file) == NULL) answer[0] = '\0';
  fclose(file);
#endif
#ifdef LIBRARY
  ask(path_of(LIBRARY));
#endif
#ifdef PLUGINS
  glob_t found = {0};
  glob(path_of(PLUGINS "/*.so"), 0, NULL, &found);
  for (size_t i = 0; i < found.gl_pathc; ++i) ask(found.gl_pathv[i]);
  globfree(&found);
#endif
  return answer;
}
