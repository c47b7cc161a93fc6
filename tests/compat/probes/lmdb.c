// LMDB: stores a value, and reads it
// debian: liblmdb-dev
// flags: -llmdb
// answer: to be or not to be

#include <lmdb.h>

#include "probe.h"

const char* probe(void) {
  MDB_env* store;
  MDB_txn* transaction;
  MDB_dbi table;
  MDB_val key = {1, "k"}, written = {sizeof TEXT, TEXT}, value;
  mdb_env_create(&store);
  REQUIRE(mdb_env_open(store, new_folder(), 0, 0600) == 0);
  mdb_txn_begin(store, NULL, 0, &transaction);
  mdb_dbi_open(transaction, NULL, 0, &table);
  mdb_put(transaction, table, &key, &written, 0);
  REQUIRE(mdb_txn_commit(transaction) == 0);
  mdb_txn_begin(store, NULL, MDB_RDONLY, &transaction);
  REQUIRE(mdb_get(transaction, table, &key, &value) == 0);
  return value.mv_data;
}
