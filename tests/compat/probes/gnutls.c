// GnuTLS: makes a key, signs, and verifies
// debian: libgnutls28-dev
// flags: -lgnutls
// answer: Success.

#include <gnutls/abstract.h>

#include "probe.h"

const char* probe(void) {
  gnutls_privkey_t secret;
  gnutls_pubkey_t public;
  gnutls_privkey_init(&secret);
  gnutls_pubkey_init(&public);
  REQUIRE(gnutls_privkey_generate(secret, GNUTLS_PK_ECDSA, 256, 0) == 0);
  gnutls_pubkey_import_privkey(public, secret, 0, 0);
  gnutls_datum_t text = {(unsigned char*)TEXT, sizeof TEXT}, signature;
  REQUIRE(gnutls_privkey_sign_data(secret, GNUTLS_DIG_SHA256, 0, &text, &signature) == 0);
  return gnutls_strerror(
      gnutls_pubkey_verify_data2(public, GNUTLS_SIGN_ECDSA_SHA256, 0, &text, &signature));
}
