/* liba.so as a library that reaches the file FOLDER/table in each way that libc has. Its function
 * `a` returns the ways that failed. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define TABLE FOLDER "/table"
#define TRY(condition) \
  if (!(condition)) strcat(failed, #condition "; ")

/* What libraries call that were built for an older glibc, or with _FORTIFY_SOURCE. */
int __xstat64(int version, const char* path, struct stat* facts);
int __open_2(const char* path, int flags);

static int visit(const char* path, const struct stat* facts, int kind, struct FTW* place) {
  return kind == FTW_F;
}

/* Each folder on the way has to exist. */
static int walks_down(const char* path) {
  char part[PATH_MAX];
  struct stat facts;
  for (const char* end = strchr(path + 1, '/'); end != NULL; end = strchr(end + 1, '/')) {
    snprintf(part, sizeof part, "%.*s", (int)(end - path), path);
    if (lstat(part, &facts) != 0) return 0;
  }
  return 1;
}

const char* a(void) {
  static char failed[4096] = "failed: ";
  char text[PATH_MAX];
  struct stat facts, other;
  struct statx more;
  struct dirent** entries;
  glob_t found;
  TRY(open(TABLE, O_RDONLY) >= 0 && open64(TABLE, O_RDONLY) >= 0 && __open_2(TABLE, O_RDONLY) >= 0);
  TRY(openat(AT_FDCWD, FOLDER "//./none/../table", O_RDONLY) >= 0);
  TRY(fopen64(TABLE, "r") != NULL && freopen(TABLE, "r", tmpfile()) != NULL);
  TRY(stat(TABLE, &facts) == 0 && fstatat(AT_FDCWD, TABLE, &facts, 0) == 0);
  TRY(statx(AT_FDCWD, TABLE, 0, STATX_SIZE, &more) == 0 && __xstat64(0, TABLE, &facts) == 0);
  TRY(access(TABLE, R_OK) == 0 && euidaccess(TABLE, R_OK) == 0);
  TRY(faccessat(AT_FDCWD, TABLE, R_OK, 0) == 0);
  TRY(readlink(TABLE, text, sizeof text) == -1 && errno == EINVAL);
  TRY(realpath(TABLE, text) != NULL && realpath(TABLE, NULL) != NULL);
  TRY(opendir(FOLDER) != NULL && scandir(FOLDER, &entries, NULL, alphasort) == 4);
  TRY(nftw(FOLDER, visit, 4, 0) == 1);
  TRY(glob(FOLDER "/t*", 0, NULL, &found) == 0 && strcmp(found.gl_pathv[0], TABLE) == 0);
  TRY(walks_down(TABLE));
  TRY(stat(FOLDER "/compiled", &other) == 0 && other.st_mtime == facts.st_mtime &&
      other.st_mtim.tv_nsec == facts.st_mtim.tv_nsec && facts.st_mtime < time(NULL) - 3600);
  TRY(open(FOLDER "/absent", O_RDONLY) == -1 && errno == ENOENT);
  TRY(open(TABLE, O_WRONLY) == -1 && fopen(TABLE, "r+") == NULL && errno == ENOENT);
  return failed;
}
