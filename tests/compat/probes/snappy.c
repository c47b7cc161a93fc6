// Snappy: compresses, and expands
// debian: libsnappy-dev
// flags: -lsnappy
// answer: to be or not to be

#include <snappy-c.h>

#include "probe.h"

const char* probe(void) {
  static char packed[99], text[99];
  size_t size = sizeof packed, length = sizeof text;
  REQUIRE(snappy_compress(TEXT, sizeof TEXT, packed, &size) == SNAPPY_OK);
  snappy_uncompress(packed, size, text, &length);
  return text;
}
