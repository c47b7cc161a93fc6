// Argon2: hashes a password on four threads, and checks it
// debian: libargon2-dev
// flags: -largon2
// answer: OK

#include <argon2.h>

#include "probe.h"

const char* probe(void) {
  char hash[200];
  REQUIRE(argon2id_hash_encoded(2, 4096, 4, TEXT, sizeof TEXT, "some salt", 9, 32, hash,
                                sizeof hash) == ARGON2_OK);
  return argon2_error_message(argon2id_verify(hash, TEXT, sizeof TEXT));
}
