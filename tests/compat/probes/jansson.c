// Jansson: parses JSON, and writes it
// debian: libjansson-dev
// flags: -ljansson
// answer: {"a":[1.5],"b":null}

#include <jansson.h>

#include "probe.h"

const char* probe(void) {
  return json_dumps(json_loads("{\"b\": null, \"a\": [15e-1]}", 0, NULL),
                    JSON_COMPACT | JSON_SORT_KEYS);
}
