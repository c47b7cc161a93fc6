// Zstandard: compresses, and expands
// conda: zstd
// flags: -lzstd
// answer: to be or not to be

#include <zstd.h>

#include "probe.h"

const char* probe(void) {
  static char packed[99], text[99];
  const size_t size = ZSTD_compress(packed, sizeof packed, TEXT, sizeof TEXT, 3);
  ZSTD_decompress(text, sizeof text, packed, size);
  return text;
}
