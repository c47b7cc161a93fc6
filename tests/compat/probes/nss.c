// NSS: hashes with its software token
// debian: libnss3-dev
// pkg-config: nss
// answer: 2e9d72a7

#include <nss.h>
#include <pk11pub.h>

#include "probe.h"

const char* probe(void) {
  REQUIRE(NSS_NoDB_Init(NULL) == SECSuccess);
  unsigned char digest[32];
  REQUIRE(PK11_HashBuf(SEC_OID_SHA256, digest, (const unsigned char*)TEXT, strlen(TEXT)) ==
          SECSuccess);
  return in_hex(digest);
}
