// UDUNITS: converts units with its database
// conda: udunits2
// flags: -ludunits2
// answer: 1609.34

#include <udunits2.h>

#include "probe.h"

const char* probe(void) {
  ut_set_error_message_handler(ut_ignore);
  ut_system* units = ut_read_xml(NULL);
  REQUIRE(units != NULL);
  cv_converter* converter =
      ut_get_converter(ut_parse(units, "mile", UT_ASCII), ut_parse(units, "m", UT_ASCII));
  return answer("%g", cv_convert_double(converter, 1));
}
