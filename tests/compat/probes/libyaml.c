// LibYAML: parses a document
// debian: libyaml-dev
// flags: -lyaml
// answer: to be or not to be

#include <yaml.h>

#include "probe.h"

const char* probe(void) {
  const char* yaml = "- " TEXT;
  yaml_parser_t parser;
  yaml_document_t document;
  yaml_parser_initialize(&parser);
  yaml_parser_set_input_string(&parser, (const unsigned char*)yaml, strlen(yaml));
  REQUIRE(yaml_parser_load(&parser, &document));
  return (char*)yaml_document_get_node(&document, 2)->data.scalar.value;
}
