// SQLite: fills a table, and queries it
// debian: libsqlite3-dev
// flags: -lsqlite3
// answer: 6

#include <sqlite3.h>

#include "probe.h"

const char* probe(void) {
  sqlite3* database;
  REQUIRE(sqlite3_open(answer("%s/a.db", new_folder()), &database) == SQLITE_OK);
  char** cells;
  REQUIRE(sqlite3_get_table(
              database,
              "CREATE TABLE t(n); INSERT INTO t VALUES (1), (2), (3); SELECT sum(n) FROM t", &cells,
              NULL, NULL, NULL) == SQLITE_OK);
  return cells[1];
}
