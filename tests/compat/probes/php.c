// PHP: evaluates an expression
// debian: libphp8.2-embed php8.2-dev
// flags: -D_GNU_SOURCE -I/usr/include/php/20220829 -I/usr/include/php/20220829/main
// flags: -I/usr/include/php/20220829/Zend -I/usr/include/php/20220829/TSRM -lphp8.2
// answer: ["2e9d72a7"]

#include <sapi/embed/php_embed.h>

#include "probe.h"

const char* probe(void) {
  REQUIRE(php_embed_init(0, NULL) == SUCCESS);
  zval result;
  REQUIRE(zend_eval_string("json_encode([substr(hash('sha256', '" TEXT "'), 0, 8)])", &result,
                           "probe") == SUCCESS);
  const char* text = answer("%s", Z_STRVAL(result));
  php_embed_shutdown();
  return text;
}
