// libcurl: fetches a file URL
// conda: libcurl
// flags: -lcurl
// answer: Linux

#include <curl/curl.h>

#include "probe.h"

const char* probe(void) {
  static char text[99];
  FILE* output = fmemopen(text, sizeof text, "w");
  CURL* transfer = curl_easy_init();
  curl_easy_setopt(transfer, CURLOPT_URL, "file:///proc/sys/kernel/ostype");
  curl_easy_setopt(transfer, CURLOPT_WRITEDATA, output);
  REQUIRE(curl_easy_perform(transfer) == CURLE_OK);
  fclose(output);
  return strtok(text, "\n");
}
