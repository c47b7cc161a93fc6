// OpenSSL: hashes with MD4, from its legacy provider
// conda: openssl
// flags: -lcrypto
// answer: a448017a

#include <openssl/evp.h>
#include <openssl/provider.h>

#include "probe.h"

const char* probe(void) {
  REQUIRE(OSSL_PROVIDER_load(NULL, "legacy") != NULL);
  unsigned char digest[EVP_MAX_MD_SIZE];
  REQUIRE(EVP_Q_digest(NULL, "MD4", NULL, "abc", 3, digest, NULL));
  return in_hex(digest);
}
