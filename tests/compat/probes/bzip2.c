// bzip2: compresses, and expands
// debian: libbz2-dev
// flags: -lbz2
// answer: to be or not to be

#include <bzlib.h>

#include "probe.h"

const char* probe(void) {
  static char packed[99], text[99];
  unsigned size = sizeof packed, length = sizeof text;
  REQUIRE(BZ2_bzBuffToBuffCompress(packed, &size, TEXT, sizeof TEXT, 1, 0, 0) == BZ_OK);
  BZ2_bzBuffToBuffDecompress(text, &length, packed, size, 0, 0);
  return text;
}
