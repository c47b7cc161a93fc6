#include <unicode/coll.h>
#include <unicode/unistr.h>

#include "exercise.hpp"

std::string work_with_library() {
  std::string upper;
  icu::UnicodeString::fromUTF8("straße").toUpper(icu::Locale("de")).toUTF8String(upper);
  UErrorCode error = U_ZERO_ERROR;
  const std::unique_ptr<icu::Collator> swedish(
      icu::Collator::createInstance(icu::Locale("sv"), error));
  EXPECT(upper == "STRASSE" && U_SUCCESS(error) &&
         swedish->compareUTF8("z", "ä", error) == UCOL_LESS);
  return U_ICU_VERSION;
}
