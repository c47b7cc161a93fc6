// ImageMagick: makes a PNG with its coder modules
// debian: libmagickwand-6.q16-dev
// pkg-config: MagickWand
// answer: PNG

#include <wand/MagickWand.h>

#include "probe.h"

const char* probe(void) {
  MagickWandGenesis();
  MagickWand* wand = NewMagickWand();
  MagickSetSize(wand, 64, 64);
  REQUIRE(MagickReadImage(wand, "gradient:red-blue"));
  REQUIRE(MagickSetImageFormat(wand, "PNG"));
  size_t size;
  const unsigned char* file = MagickGetImageBlob(wand, &size);
  REQUIRE(file != NULL);
  return answer("%.3s", file + 1);
}
