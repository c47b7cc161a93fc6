// Hyperscan: counts matches
// debian: libhyperscan-dev
// flags: -lhs
// answer: 2

#include <hs/hs.h>

#include "probe.h"

static int count(unsigned id, unsigned long long from, unsigned long long to, unsigned flags,
                 void* matches) {
  ++*(int*)matches;
  return 0;
}

const char* probe(void) {
  hs_database_t* patterns;
  hs_compile_error_t* error;
  hs_scratch_t* scratch = NULL;
  REQUIRE(hs_compile("t. be", 0, HS_MODE_BLOCK, NULL, &patterns, &error) == HS_SUCCESS);
  hs_alloc_scratch(patterns, &scratch);
  int matches = 0;
  hs_scan(patterns, TEXT, strlen(TEXT), 0, scratch, count, &matches);
  return answer("%d", matches);
}
