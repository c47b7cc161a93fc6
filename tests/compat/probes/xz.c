// XZ: compresses, and expands
// debian: liblzma-dev
// flags: -llzma
// answer: to be or not to be

#include <lzma.h>

#include "probe.h"

const char* probe(void) {
  static uint8_t packed[200], text[99];
  size_t size = 0, read = 0, length = 0;
  uint64_t memory = UINT64_MAX;
  REQUIRE(lzma_easy_buffer_encode(1, LZMA_CHECK_CRC64, NULL, (const uint8_t*)TEXT, sizeof TEXT,
                                  packed, &size, sizeof packed) == LZMA_OK);
  REQUIRE(lzma_stream_buffer_decode(&memory, 0, NULL, packed, &read, size, text, &length,
                                    sizeof text) == LZMA_OK);
  return (char*)text;
}
