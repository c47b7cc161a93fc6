// Cyrus SASL: starts a login with a plugin
// debian: libsasl2-dev libsasl2-modules
// flags: -lsasl2
// answer: ANONYMOUS

#include <sasl/sasl.h>

#include "probe.h"

const char* probe(void) {
  REQUIRE(sasl_client_init(NULL) == SASL_OK);
  sasl_conn_t* connection;
  REQUIRE(sasl_client_new("probe", "localhost", NULL, NULL, NULL, 0, &connection) == SASL_OK);
  const char *message, *mechanism;
  unsigned size;
  sasl_interact_t* questions = NULL;
  REQUIRE(sasl_client_start(connection, "ANONYMOUS", &questions, &message, &size, &mechanism) >=
          SASL_OK);
  return mechanism;
}
