// cairo: fills a circle
// debian: libcairo2-dev
// pkg-config: cairo
// answer: ffff0000 0

#include <cairo.h>

#include "probe.h"

const char* probe(void) {
  static uint32_t pixels[16][16];
  cairo_t* canvas = cairo_create(
      cairo_image_surface_create_for_data((unsigned char*)pixels, CAIRO_FORMAT_ARGB32, 16, 16, 64));
  cairo_set_source_rgb(canvas, 1, 0, 0);
  cairo_arc(canvas, 8, 8, 6, 0, 7);
  cairo_fill(canvas);
  return answer("%x %x", pixels[8][8], pixels[0][0]);
}
