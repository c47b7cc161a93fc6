// libsodium: signs, and verifies
// debian: libsodium-dev
// flags: -lsodium
// answer: to be or not to be

#include <sodium.h>

#include "probe.h"

const char* probe(void) {
  REQUIRE(sodium_init() == 0);
  static unsigned char public[32], secret[64], message[99], text[99];
  unsigned long long size;
  crypto_sign_keypair(public, secret);
  crypto_sign(message, &size, (const unsigned char*)TEXT, sizeof TEXT, secret);
  REQUIRE(crypto_sign_open(text, NULL, message, size, public) == 0);
  return (char*)text;
}
