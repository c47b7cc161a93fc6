// libpng: encodes an image, and decodes it
// debian: libpng-dev
// flags: -lpng
// answer: to be or not to be

#include <png.h>

#include "probe.h"

const char* probe(void) {
  static char file[999], pixels[99];
  size_t size = sizeof file;
  png_image written = {.version = PNG_IMAGE_VERSION, .width = sizeof TEXT, .height = 1};
  REQUIRE(png_image_write_to_memory(&written, file, &size, 0, TEXT, 0, NULL));
  png_image image = {.version = PNG_IMAGE_VERSION};
  REQUIRE(png_image_begin_read_from_memory(&image, file, size));
  png_image_finish_read(&image, NULL, pixels, 0, NULL);
  return pixels;
}
