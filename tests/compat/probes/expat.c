// Expat: parses XML
// debian: libexpat1-dev
// flags: -lexpat
// answer: to be or not to be

#include <expat.h>

#include "probe.h"

static void append(void* text, const char* piece, int size) { strncat(text, piece, size); }

const char* probe(void) {
  static char text[99];
  const char* xml = "<a>" TEXT "</a>";
  XML_Parser parser = XML_ParserCreate(NULL);
  XML_SetUserData(parser, text);
  XML_SetCharacterDataHandler(parser, append);
  REQUIRE(XML_Parse(parser, xml, strlen(xml), 1) == XML_STATUS_OK);
  return text;
}
