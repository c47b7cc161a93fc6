// ICU: spells a number in French
// debian: libicu-dev
// pkg-config: icu-i18n icu-uc
// answer: quarante-deux

#include <unicode/unum.h>
#include <unicode/ustring.h>

#include "probe.h"

const char* probe(void) {
  UErrorCode error = U_ZERO_ERROR;
  UChar words[99];
  unum_format(unum_open(UNUM_SPELLOUT, NULL, 0, "fr", NULL, &error), 42, words, 99, NULL, &error);
  REQUIRE(U_SUCCESS(error));
  static char text[99];
  return u_austrcpy(text, words);
}
