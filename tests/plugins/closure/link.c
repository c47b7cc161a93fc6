/* One link of a chain of libraries: OWN returns its name, and then what NEXT does. */
#include <stdio.h>

#define TEXT(name) #name
#define NAME(name) TEXT(name)

#ifdef NEXT
const char* NEXT(void);

const char* OWN(void) {
  static char text[64];
  snprintf(text, sizeof text, "%s %s", NAME(OWN), NEXT());
  return text;
}
#else
const char* OWN(void) { return NAME(OWN); }
#endif
