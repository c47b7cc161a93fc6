/* Built once to crash while it is loaded, and once never to return from that. */
#include <bulkhead/abi.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((constructor)) static void broken_constructor(void) {
  while (HANGS) pause();
  abort();
}

BH_ANNOTATE(annotation, BH_BOLT, NULL, "Broken\0broken");
