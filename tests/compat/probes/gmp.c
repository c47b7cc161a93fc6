// GMP: computes a factorial
// debian: libgmp-dev
// flags: -lgmp
// answer: 15511210043330985984000000

#include <gmp.h>

#include "probe.h"

const char* probe(void) {
  mpz_t number;
  mpz_init(number);
  mpz_fac_ui(number, 25);
  return mpz_get_str(NULL, 10, number);
}
