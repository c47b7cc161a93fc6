#include <sqlite3.h>

#include "exercise.hpp"

std::string work_with_library() {
  sqlite3* database = nullptr;
  EXPECT(sqlite3_open(":memory:", &database) == SQLITE_OK);
  std::string sum;
  const auto take = [](void* into, int, char** row, char**) {
    *static_cast<std::string*>(into) = row[0];
    return 0;
  };
  const char* sql =
      "CREATE TABLE t AS WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT "
      "1000) SELECT n FROM c;"
      "CREATE INDEX i ON t (n); SELECT printf('%.1f', avg(n)) FROM t";
  EXPECT(sqlite3_exec(database, sql, take, &sum, nullptr) == SQLITE_OK && sum == "500.5");
  EXPECT(sqlite3_close(database) == SQLITE_OK &&
         sqlite3_libversion_number() == SQLITE_VERSION_NUMBER);
  return sqlite3_libversion();
}
