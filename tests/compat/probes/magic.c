// libmagic: tells a file's type with its database
// debian: libmagic-dev
// flags: -lmagic
// answer: application/pdf

#include <magic.h>

#include "probe.h"

const char* probe(void) {
  magic_t magic = magic_open(MAGIC_MIME_TYPE);
  REQUIRE(magic_load(magic, NULL) == 0);
  return magic_buffer(magic, "%PDF-1.4\n", 9);
}
