// zlib: compresses, and expands
// conda: zlib
// flags: -lz
// answer: to be or not to be

#include <zlib.h>

#include "probe.h"

const char* probe(void) {
  static Bytef packed[99], text[99];
  uLongf size = sizeof packed, length = sizeof text;
  REQUIRE(compress(packed, &size, (const Bytef*)TEXT, sizeof TEXT) == Z_OK);
  uncompress(text, &length, packed, size);
  return (char*)text;
}
