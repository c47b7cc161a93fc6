// Tesseract: reads a word with its English model
// debian: libtesseract-dev tesseract-ocr-eng
// flags: -ltesseract
// answer: HELLO

#include <tesseract/capi.h>

#include "probe.h"

static const char* const picture[] = {
    "                                 ", "  #   # ##### #     #      ###   ",
    "  #   # #     #     #     #   #  ", "  #   # #     #     #     #   #  ",
    "  ##### ####  #     #     #   #  ", "  #   # #     #     #     #   #  ",
    "  #   # #     #     #     #   #  ", "  #   # ##### ##### #####  ###   ",
    "                                 ",
};

const char* probe(void) {
  enum { SCALE = 4, WIDTH = 33 * SCALE, HEIGHT = 9 * SCALE };
  static unsigned char pixels[HEIGHT][WIDTH];
  for (int y = 0; y < HEIGHT; ++y) {
    for (int x = 0; x < WIDTH; ++x) pixels[y][x] = picture[y / SCALE][x / SCALE] == '#' ? 0 : 255;
  }
  TessBaseAPI* reader = TessBaseAPICreate();
  REQUIRE(TessBaseAPIInit3(reader, NULL, "eng") == 0);
  TessBaseAPISetPageSegMode(reader, PSM_SINGLE_LINE);
  TessBaseAPISetImage(reader, pixels[0], WIDTH, HEIGHT, 1, WIDTH);
  char* text = TessBaseAPIGetUTF8Text(reader);
  TessBaseAPIDelete(reader);
  return answer("%.5s", text);
}
