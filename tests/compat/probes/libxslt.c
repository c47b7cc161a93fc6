// libxslt: applies a style sheet
// debian: libxslt1-dev
// pkg-config: libxslt
// answer: 2

#include <libxslt/transform.h>

#include "probe.h"

const char* probe(void) {
  const char* sheet =
      "<n xsl:version='1.0' xmlns:xsl='http://www.w3.org/1999/XSL/Transform'>"
      "<xsl:value-of select='count(//b)'/></n>";
  xmlDocPtr result = xsltApplyStylesheet(xsltParseStylesheetDoc(xmlParseDoc(BAD_CAST sheet)),
                                         xmlParseDoc(BAD_CAST "<a><b/><b/></a>"), NULL);
  return (char*)xmlNodeGetContent(xmlDocGetRootElement(result));
}
