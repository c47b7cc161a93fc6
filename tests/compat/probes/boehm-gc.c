// Boehm GC: collects garbage, and keeps what is reachable
// debian: libgc-dev
// flags: -DGC_THREADS -lgc
// answer: to be or not to be

#include <gc.h>

#include "probe.h"

const char* probe(void) {
  GC_INIT();
  static char* kept;
  kept = GC_STRDUP(TEXT);
  for (int i = 0; i < 1000000; ++i) GC_STRDUP("garbage of a length");
  REQUIRE(GC_get_gc_no() > 1);
  return kept;
}
