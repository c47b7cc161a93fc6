// libgit2: stores a blob in a new repository
// debian: libgit2-dev
// flags: -lgit2
// answer: ce013625030ba8dba906f756967f9e9ca394464a

#include <git2.h>

#include "probe.h"

const char* probe(void) {
  git_libgit2_init();
  git_repository* repository;
  git_oid blob;
  REQUIRE(git_repository_init(&repository, new_folder(), 1) == 0);
  REQUIRE(git_blob_create_from_buffer(&blob, repository, "hello\n", 6) == 0);
  return git_oid_tostr_s(&blob);
}
