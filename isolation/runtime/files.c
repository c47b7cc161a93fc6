/* Files that a library opens by an absolute path which is compiled into it. If the bundle has a
 * copy of one, the host says where. Only reading is redirected, since a bundle's files are
 * read-only.
 *
 * libc's functions call each other directly, so each one that takes a path has to be here. */
#undef _FORTIFY_SOURCE
#include <limits.h>
#include <stdarg.h>

#include "libc.h"
#include "openmp.h"

/* The forms for large files are the same functions, with the same structs. */
_Static_assert(sizeof(long) == sizeof(off64_t), "only 64-bit systems are supported");
#define ALSO_NAMED(other, name) __asm__(".globl " #other "\n.set " #other ", " #name);

/* CALL opens `path`. It gets the copy's instead if there is one, and IS_READING holds. */
#define RETURN_REDIRECTED(is_reading, call)                    \
  if (bh_link->redirect != NULL && (is_reading)) {             \
    path = bh_link->redirect(bh_link, path, alloca(PATH_MAX)); \
  }                                                            \
  return own_libc()->call

#define REDIRECTED(result, name, parameters, arguments) \
  INTERPOSED result name parameters { RETURN_REDIRECTED(true, name arguments); }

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
REDIRECTED(DIR*, opendir, (const char* path), (path))
REDIRECTED(int, scandir, (const char* path, struct dirent*** list, int (*keep)(const struct dirent*),
                          int (*order)(const struct dirent**, const struct dirent**)),
           (path, list, keep, order))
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
  RETURN_REDIRECTED((flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == O_RDONLY,
                    openat(at, path, flags, mode));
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
  RETURN_REDIRECTED(only_reads(mode), fopen(path, mode));
}

INTERPOSED FILE* freopen(const char* path, const char* mode, FILE* stream) {
  RETURN_REDIRECTED(only_reads(mode), freopen(path, mode, stream));
}

/* Before glibc 2.36 dlsym finds the first version of realpath, which needs a buffer. */
INTERPOSED char* realpath(const char* path, char* resolved) {
  if (resolved == NULL) return canonicalize_file_name(path);
  RETURN_REDIRECTED(true, realpath(path, resolved));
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
ALSO_NAMED(scandir64, scandir)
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
