// Mbed TLS: hashes with SHA-256
// debian: libmbedtls-dev
// flags: -lmbedcrypto
// answer: 2e9d72a7

#include <mbedtls/md.h>

#include "probe.h"

const char* probe(void) {
  unsigned char digest[32];
  REQUIRE(mbedtls_md(mbedtls_md_info_from_type(MBEDTLS_MD_SHA256), (const unsigned char*)TEXT,
                     strlen(TEXT), digest) == 0);
  return in_hex(digest);
}
