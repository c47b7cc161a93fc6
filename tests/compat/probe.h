// A probe does one real piece of work with one library, and returns the answer as text.
//
// Its first line has the library's name and the work. The next have these keys:
//   debian, conda   the packages to install; the table shows the version of the first
//   pkg-config      modules that give the compiler's flags
//   flags           further flags, on as many lines as they take
//   answer          what it has to return
#pragma once

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C"
#endif
    const char*
    probe(void);

#define TEXT "to be or not to be"

/// Ends the probe, and names what did not hold.
#define REQUIRE(condition) \
  if (!(condition)) return "expected " #condition

__attribute__((format(printf, 1, 2))) static inline const char* answer(const char* format, ...) {
  static char text[512];
  va_list values;
  va_start(values, format);
  vsnprintf(text, sizeof text, format, values);
  va_end(values);
  return text;
}

/// The first four bytes of a digest.
static inline const char* in_hex(const unsigned char* bytes) {
  return answer("%02x%02x%02x%02x", bytes[0], bytes[1], bytes[2], bytes[3]);
}

/// A new folder in the working directory, so that two probes at once do not share files.
static inline const char* new_folder(void) {
  static char name[] = "probe-XXXXXX";
  return mkdtemp(name);
}
