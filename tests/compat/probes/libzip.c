// libzip: writes an archive, and reads it
// debian: libzip-dev
// flags: -lzip
// answer: to be or not to be

#include <zip.h>

#include "probe.h"

const char* probe(void) {
  const char* path = answer("%s/a.zip", new_folder());
  zip_t* archive = zip_open(path, ZIP_CREATE, NULL);
  zip_file_add(archive, "text", zip_source_buffer(archive, TEXT, sizeof TEXT, 0), 0);
  REQUIRE(zip_close(archive) == 0);
  static char text[99];
  zip_fread(zip_fopen(zip_open(path, ZIP_RDONLY, NULL), "text", 0), text, sizeof text);
  return text;
}
