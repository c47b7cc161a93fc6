// DuckDB: aggregates a million rows
// conda: libduckdb-devel
// flags: -lduckdb
// answer: 499999500000

#include <duckdb.h>

#include "probe.h"

const char* probe(void) {
  duckdb_database database;
  duckdb_connection connection;
  duckdb_result result;
  REQUIRE(duckdb_open(NULL, &database) == DuckDBSuccess);
  duckdb_connect(database, &connection);
  REQUIRE(duckdb_query(connection, "SELECT sum(range) FROM range(1000000)", &result) ==
          DuckDBSuccess);
  return duckdb_value_varchar(&result, 0, 0);
}
