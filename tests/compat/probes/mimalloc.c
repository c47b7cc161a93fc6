// mimalloc: replaces malloc
// debian: libmimalloc-dev
// flags: -lmimalloc
// answer: to be or not to be

#include <mimalloc.h>

#include "probe.h"

const char* probe(void) {
  char* copy = realloc(strdup(TEXT), 1000);
  REQUIRE(mi_is_in_heap_region(copy));
  return copy;
}
