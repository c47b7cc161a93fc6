// RocksDB: stores a value, compacts, and reads it
// debian: librocksdb-dev
// flags: -lrocksdb
// answer: to be or not to be

#include <rocksdb/c.h>

#include "probe.h"

const char* probe(void) {
  char* error = NULL;
  size_t size;
  rocksdb_options_t* options = rocksdb_options_create();
  rocksdb_options_set_create_if_missing(options, 1);
  rocksdb_t* store = rocksdb_open(options, new_folder(), &error);
  REQUIRE(error == NULL);
  rocksdb_put(store, rocksdb_writeoptions_create(), "k", 1, TEXT, sizeof TEXT, &error);
  rocksdb_compact_range(store, NULL, 0, NULL, 0);
  const char* value = rocksdb_get(store, rocksdb_readoptions_create(), "k", 1, &size, &error);
  rocksdb_close(store);
  return value;
}
