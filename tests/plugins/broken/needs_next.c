/* What is broken about this one lies in how it is linked. */
#include <bulkhead/abi.h>

const char* a(void);
const char* call_a(void) { return a(); }

BH_ANNOTATE(annotation, BH_BOLT, NULL, "Broken\0broken");
