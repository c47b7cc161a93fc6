// Brotli: compresses, and expands
// debian: libbrotli-dev
// flags: -lbrotlienc -lbrotlidec
// answer: to be or not to be

#include <brotli/decode.h>
#include <brotli/encode.h>

#include "probe.h"

const char* probe(void) {
  static uint8_t packed[99], text[99];
  size_t size = sizeof packed, length = sizeof text;
  REQUIRE(BrotliEncoderCompress(9, 22, BROTLI_MODE_TEXT, sizeof TEXT, (const uint8_t*)TEXT, &size,
                                packed));
  BrotliDecoderDecompress(size, packed, &length, text);
  return (char*)text;
}
