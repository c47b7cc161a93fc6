// LZ4: compresses, and expands
// debian: liblz4-dev
// flags: -llz4
// answer: to be or not to be

#include <lz4.h>

#include "probe.h"

const char* probe(void) {
  static char packed[99], text[99];
  const int size = LZ4_compress_default(TEXT, packed, sizeof TEXT, sizeof packed);
  LZ4_decompress_safe(packed, text, size, sizeof text);
  return text;
}
