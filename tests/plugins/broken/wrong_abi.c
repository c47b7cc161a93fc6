#include <bulkhead/abi.h>

#undef BH_ABI_VERSION
#define BH_ABI_VERSION 99

BH_ANNOTATE(annotation, BH_BOLT, NULL, "Broken\0broken");
