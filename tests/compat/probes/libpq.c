// libpq: parses a connection URL
// debian: libpq-dev
// pkg-config: libpq
// answer: clicks

#include <libpq-fe.h>

#include "probe.h"

const char* probe(void) {
  const PQconninfoOption* option = PQconninfoParse("postgresql://localhost:5432/clicks", NULL);
  REQUIRE(option != NULL);
  while (strcmp(option->keyword, "dbname") != 0) ++option;
  return option->val;
}
