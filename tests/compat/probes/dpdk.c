// DPDK: starts its environment, and allocates from its heap
// debian: librte-eal23
// flags: -l:librte_eal.so.23
// answer: to be or not to be

#include <unistd.h>

#include "probe.h"

// Its headers come only with all of its drivers.
int rte_eal_init(int count, char** arguments);
void* rte_malloc(const char* type, size_t size, unsigned alignment);

const char* probe(void) {
  char* arguments[] = {"probe", "--no-huge", "--no-pci", "--no-telemetry", "-m", "64",
                       "-l",    "0",         NULL};
  REQUIRE(rte_eal_init(8, arguments) >= 0);
  // Time for a second copy to do its harm.
  sleep(1);
  char* copy = rte_malloc(NULL, sizeof TEXT, 0);
  REQUIRE(copy != NULL);
  return strcpy(copy, TEXT);
}
