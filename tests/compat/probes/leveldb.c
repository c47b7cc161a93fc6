// LevelDB: stores a value, compacts, and reads it
// debian: libleveldb-dev
// flags: -lleveldb
// answer: to be or not to be

#include <leveldb/c.h>

#include "probe.h"

const char* probe(void) {
  char* error = NULL;
  size_t size;
  leveldb_options_t* options = leveldb_options_create();
  leveldb_options_set_create_if_missing(options, 1);
  leveldb_t* store = leveldb_open(options, new_folder(), &error);
  REQUIRE(error == NULL);
  leveldb_put(store, leveldb_writeoptions_create(), "k", 1, TEXT, sizeof TEXT, &error);
  leveldb_compact_range(store, NULL, 0, NULL, 0);
  const char* value = leveldb_get(store, leveldb_readoptions_create(), "k", 1, &size, &error);
  leveldb_close(store);
  return value;
}
