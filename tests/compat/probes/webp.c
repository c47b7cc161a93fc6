// libwebp: encodes an image, and decodes it
// debian: libwebp-dev
// flags: -lwebp
// answer: to be or not to be

#include <webp/decode.h>
#include <webp/encode.h>

#include "probe.h"

const char* probe(void) {
  uint8_t* file;
  const size_t size = WebPEncodeLosslessRGB((const uint8_t*)TEXT, 6, 1, 18, &file);
  int width, height;
  const char* pixels = (char*)WebPDecodeRGB(file, size, &width, &height);
  return answer("%.*s", 3 * width * height, pixels);
}
