/* Files that a library opens by an absolute path which is compiled into it. If the bundle has a
 * copy of one, the host says where. Only reading is redirected, since a bundle's files are
 * read-only. Once the namespace has written the node's file, it reads that too.
 *
 * libc's functions call each other directly, so each one that takes a path has to be here. */
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>

#include "libc.h"
#include "openmp.h"

/* The copies that the namespace has replaced, by writing the node's file. */
struct replaced {
  struct replaced* next;
  char copy[];
};

static struct replaced* _Atomic replaced_copies;

static const char* path_to_read(const char* path, char* buffer) {
  const char* copy = bh_link->redirect(bh_link, path, buffer);
  if (copy == path) return path;
  for (const struct replaced* it = replaced_copies; it != NULL; it = it->next) {
    if (strcmp(it->copy, copy) == 0) return path;
  }
  return copy;
}

/* Not with malloc, since a signal handler may open a file. */
static void note_written(const char* path) {
  if (bh_link->redirect == NULL) return;
  const int saved = errno;
  const char* copy = path_to_read(path, alloca(PATH_MAX));
  errno = saved;
  if (copy == path) return;
  const size_t size = strlen(copy) + 1;
  struct replaced* entry =
      mmap(NULL, sizeof *entry + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (entry == MAP_FAILED) return;
  memcpy(entry->copy, copy, size);
  entry->next = replaced_copies;
  while (!atomic_compare_exchange_weak(&replaced_copies, &entry->next, entry)) {
  }
}

/* CALL reads `path`. It gets the copy's instead if there is one. */
#define RETURN_REDIRECTED(call)                                               \
  if (bh_link->redirect != NULL) path = path_to_read(path, alloca(PATH_MAX)); \
  return own_libc()->call

#define REDIRECTED(result, name, parameters, arguments) \
  INTERPOSED result name parameters { RETURN_REDIRECTED(name arguments); }

/* clang-format off */
REDIRECTED(int, stat, (const char* path, struct stat* facts), (path, facts))
REDIRECTED(int, lstat, (const char* path, struct stat* facts), (path, facts))
REDIRECTED(int, fstatat, (int at, const char* path, struct stat* facts, int flags),
           (at, path, facts, flags))
REDIRECTED(int, statx, (int at, const char* path, int flags, unsigned mask, struct statx* facts),
           (at, path, flags, mask, facts))
REDIRECTED(int, access, (const char* path, int mode), (path, mode))
REDIRECTED(int, eaccess, (const char* path, int mode), (path, mode))
REDIRECTED(int, faccessat, (int at, const char* path, int mode, int flags), (at, path, mode, flags))
REDIRECTED(ssize_t, readlink, (const char* path, char* text, size_t size), (path, text, size))
REDIRECTED(ssize_t, readlinkat, (int at, const char* path, char* text, size_t size),
           (at, path, text, size))
REDIRECTED(char*, canonicalize_file_name, (const char* path), (path))
REDIRECTED(int, ftw, (const char* path, __ftw_func_t visit, int most), (path, visit, most))
REDIRECTED(int, nftw, (const char* path, __nftw_func_t visit, int most, int flags),
           (path, visit, most, flags))
/* clang-format on */

static bool has_mode(int flags) {
  return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
}

static int open_at(int at, const char* path, int flags, mode_t mode) {
  char buffer[NAME_MAX];
  path = name_in_namespace(path, buffer);
  if ((flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == O_RDONLY) {
    RETURN_REDIRECTED(openat(at, path, flags, mode));
  }
  const int file = own_libc()->openat(at, path, flags, mode);
  if (file >= 0 && (flags & O_TMPFILE) != O_TMPFILE) note_written(path);
  return file;
}

INTERPOSED int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = has_mode(flags) ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return open_at(AT_FDCWD, path, flags, mode);
}

INTERPOSED int openat(int at, const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = has_mode(flags) ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return open_at(at, path, flags, mode);
}

static bool only_reads(const char* mode) { return mode[0] == 'r' && strchr(mode, '+') == NULL; }

INTERPOSED FILE* fopen(const char* path, const char* mode) {
  if (only_reads(mode)) {
    RETURN_REDIRECTED(fopen(path, mode));
  }
  FILE* file = own_libc()->fopen(path, mode);
  if (file != NULL) note_written(path);
  return file;
}

INTERPOSED FILE* freopen(const char* path, const char* mode, FILE* stream) {
  if (only_reads(mode)) {
    RETURN_REDIRECTED(freopen(path, mode, stream));
  }
  FILE* file = own_libc()->freopen(path, mode, stream);
  if (file != NULL) note_written(path);
  return file;
}

INTERPOSED int creat(const char* path, mode_t mode) {
  return open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, mode);
}

INTERPOSED int truncate(const char* path, off_t size) {
  const int result = own_libc()->truncate(path, size);
  if (result == 0) note_written(path);
  return result;
}

INTERPOSED int renameat2(int from_at, const char* from, int to_at, const char* to, unsigned flags) {
  const int result = own_libc()->renameat2(from_at, from, to_at, to, flags);
  if (result == 0) note_written(to);
  return result;
}

INTERPOSED int renameat(int from_at, const char* from, int to_at, const char* to) {
  return renameat2(from_at, from, to_at, to, 0);
}

INTERPOSED int rename(const char* from, const char* to) {
  return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

/* Before glibc 2.36 dlsym finds the first version of realpath, which needs a buffer. */
INTERPOSED char* realpath(const char* path, char* resolved) {
  if (resolved == NULL) return canonicalize_file_name(path);
  RETURN_REDIRECTED(realpath(path, resolved));
}

static void* open_folder(const char* path) { return opendir(path); }
static struct dirent* read_folder(void* folder) { return readdir(folder); }
static void close_folder(void* folder) { closedir(folder); }

INTERPOSED int glob(const char* pattern, int flags, int (*on_error)(const char*, int),
                    glob_t* found) {
  if (bh_link->redirect != NULL && found != NULL && (flags & GLOB_ALTDIRFUNC) == 0) {
    flags |= GLOB_ALTDIRFUNC;
    found->gl_opendir = open_folder;
    found->gl_readdir = read_folder;
    found->gl_closedir = close_folder;
    found->gl_stat = stat;
    found->gl_lstat = lstat;
  }
  return own_libc()->glob(pattern, flags, on_error, found);
}

/* What code calls that was built with _FORTIFY_SOURCE. */
INTERPOSED int __open_2(const char* path, int flags) { return open_at(AT_FDCWD, path, flags, 0); }
INTERPOSED int __openat_2(int at, const char* path, int flags) {
  return open_at(at, path, flags, 0);
}

INTERPOSED char* __realpath_chk(const char* path, char* resolved, size_t size) {
  if (size < PATH_MAX) abort();
  return realpath(path, resolved);
}

/* What code calls that was built for a glibc before 2.33, as conda's and most wheels are. */
INTERPOSED int __xstat(int version, const char* path, struct stat* facts) {
  (void)version;
  return stat(path, facts);
}

INTERPOSED int __lxstat(int version, const char* path, struct stat* facts) {
  (void)version;
  return lstat(path, facts);
}

INTERPOSED int __fxstatat(int version, int at, const char* path, struct stat* facts, int flags) {
  (void)version;
  return fstatat(at, path, facts, flags);
}

ALSO_NAMED(stat64, stat)
ALSO_NAMED(lstat64, lstat)
ALSO_NAMED(fstatat64, fstatat)
ALSO_NAMED(euidaccess, eaccess)
ALSO_NAMED(creat64, creat)
ALSO_NAMED(truncate64, truncate)
ALSO_NAMED(ftw64, ftw)
ALSO_NAMED(nftw64, nftw)
ALSO_NAMED(open64, open)
ALSO_NAMED(openat64, openat)
ALSO_NAMED(fopen64, fopen)
ALSO_NAMED(freopen64, freopen)
ALSO_NAMED(glob64, glob)
ALSO_NAMED(__open64_2, __open_2)
ALSO_NAMED(__openat64_2, __openat_2)
ALSO_NAMED(__xstat64, __xstat)
ALSO_NAMED(__lxstat64, __lxstat)
ALSO_NAMED(__fxstatat64, __fxstatat)
