// PCRE2: matches with its JIT
// debian: libpcre2-dev
// flags: -DPCRE2_CODE_UNIT_WIDTH=8 -lpcre2-8
// answer: 9

#include <pcre2.h>

#include "probe.h"

const char* probe(void) {
  int error;
  size_t offset;
  pcre2_code* pattern =
      pcre2_compile((PCRE2_SPTR) "n\\w+", PCRE2_ZERO_TERMINATED, 0, &error, &offset, NULL);
  REQUIRE(pcre2_jit_compile(pattern, PCRE2_JIT_COMPLETE) == 0);
  pcre2_match_data* match = pcre2_match_data_create(1, NULL);
  REQUIRE(pcre2_jit_match(pattern, (PCRE2_SPTR)TEXT, strlen(TEXT), 0, 0, match, NULL) == 1);
  return answer("%zu", pcre2_get_ovector_pointer(match)[0]);
}
