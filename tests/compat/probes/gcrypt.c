// Libgcrypt: hashes with SHA-256
// debian: libgcrypt20-dev
// flags: -lgcrypt
// answer: 2e9d72a7

#include <gcrypt.h>

#include "probe.h"

const char* probe(void) {
  REQUIRE(gcry_check_version(GCRYPT_VERSION) != NULL);
  unsigned char digest[32];
  gcry_md_hash_buffer(GCRY_MD_SHA256, digest, TEXT, strlen(TEXT));
  return in_hex(digest);
}
