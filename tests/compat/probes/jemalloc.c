// jemalloc: replaces malloc
// debian: libjemalloc-dev
// flags: -ljemalloc
// answer: 1024

#include <jemalloc/jemalloc.h>

#include "probe.h"

const char* probe(void) {
  char* copy = realloc(strdup(TEXT), 1000);
  return answer("%zu", sallocx(copy, 0));
}
