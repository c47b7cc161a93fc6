// libxml2: evaluates XPath on a document in Shift JIS
// debian: libxml2-dev
// pkg-config: libxml-2.0
// answer: 3

#include <libxml/parser.h>
#include <libxml/xpath.h>

#include "probe.h"

const char* probe(void) {
  xmlDocPtr document = xmlReadDoc(BAD_CAST "<a><b>1</b><b>2</b></a>", NULL, "SHIFT_JIS", 0);
  REQUIRE(document != NULL);
  return answer("%g", xmlXPathEval(BAD_CAST "sum(//b)", xmlXPathNewContext(document))->floatval);
}
