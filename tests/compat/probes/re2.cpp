// RE2: matches a pattern
// debian: libre2-dev
// pkg-config: re2
// answer: not

#include <re2/re2.h>

#include "probe.h"

const char* probe() {
  std::string word;
  REQUIRE(RE2::PartialMatch(TEXT, "(n\\w+)", &word));
  return answer("%s", word.c_str());
}
