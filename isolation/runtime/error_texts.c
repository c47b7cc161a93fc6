/* For a number without a text, libc allocates one and keeps it in the thread's descriptor, which
 * all libcs share. Another libc then frees it: at its own next such call, or when the thread ends
 * (glibc bug 32026). So these texts go into buffers of the runtime's. */
#include <libintl.h>
#include <locale.h>
#include <stdio.h>

#include "libc.h"

enum { LONGEST_TEXT = 128 };

static char* unknown_error(int number) {
  static __thread char text[LONGEST_TEXT];
  return strerror_r(number, text, sizeof text);
}

INTERPOSED char* strerror(int number) {
  return strerrordesc_np(number) != NULL ? own_libc()->strerror(number) : unknown_error(number);
}

INTERPOSED char* strerror_l(int number, locale_t locale) {
  if (strerrordesc_np(number) != NULL) return own_libc()->strerror_l(number, locale);
  locale_t previous = uselocale(locale);
  char* text = unknown_error(number);
  uselocale(previous);
  return text;
}

INTERPOSED char* strsignal(int number) {
  if (sigdescr_np(number) != NULL) return own_libc()->strsignal(number);
  static __thread char text[LONGEST_TEXT];
  if (number >= SIGRTMIN && number <= SIGRTMAX) {
    snprintf(text, sizeof text, dgettext("libc", "Real-time signal %d"), number - SIGRTMIN);
  } else {
    snprintf(text, sizeof text, dgettext("libc", "Unknown signal %d"), number);
  }
  return text;
}
