// Guile: uses a module, and collects garbage
// debian: guile-3.0-dev
// pkg-config: guile-3.0
// answer: 499500

#include <libguile.h>

#include "probe.h"

static void* evaluate(void* code) { return scm_to_utf8_string(scm_c_eval_string(code)); }

const char* probe(void) {
  return scm_with_guile(evaluate,
                        "(use-modules (srfi srfi-1)) (gc) (number->string (fold + 0 (iota 1000)))");
}
