#include <curl/curl.h>

#include "exercise.hpp"

/// A name in the URL takes libcurl through its resolver thread.
std::string work_with_library() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_ALL);
  const std::unique_ptr<CURL, void (*)(CURL*)> request(curl_easy_init(), curl_easy_cleanup);
  std::string body;
  const curl_write_callback take = [](char* data, std::size_t, std::size_t size, void* into) {
    static_cast<std::string*>(into)->append(data, size);
    return size;
  };
  curl_easy_setopt(request.get(), CURLOPT_URL, std::getenv("HEALTH_URL"));
  curl_easy_setopt(request.get(), CURLOPT_NOPROXY, "*");
  curl_easy_setopt(request.get(), CURLOPT_WRITEFUNCTION, take);
  curl_easy_setopt(request.get(), CURLOPT_WRITEDATA, &body);
  EXPECT(started == CURLE_OK && curl_easy_perform(request.get()) == CURLE_OK &&
         body == "{\"status\":\"ok\"}\n");
  return curl_version_info(CURLVERSION_NOW)->version;
}
