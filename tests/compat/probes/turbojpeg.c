// libjpeg-turbo: encodes an image, and decodes it
// debian: libturbojpeg0-dev
// flags: -lturbojpeg
// answer: 200

#include <turbojpeg.h>

#include "probe.h"

const char* probe(void) {
  unsigned char written[256], pixels[256], *file = NULL;
  unsigned long size = 0;
  memset(written, 200, sizeof written);
  REQUIRE(tjCompress2(tjInitCompress(), written, 16, 0, 16, TJPF_GRAY, &file, &size, TJSAMP_GRAY,
                      100, 0) == 0);
  REQUIRE(tjDecompress2(tjInitDecompress(), file, size, pixels, 16, 0, 16, TJPF_GRAY, 0) == 0);
  return answer("%d", pixels[99]);
}
