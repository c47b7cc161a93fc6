// libcurl, loaded at its first use. It brings thirty libraries, and linking them would double the
// time that every command takes to start.
#pragma once

#include <curl/curl.h>

#include <boost/dll/shared_library.hpp>

namespace bulkhead::repository {

class Libcurl {
  boost::dll::shared_library library_{"libcurl.so.4", boost::dll::load_mode::search_system_folders};

  template <class Function>
  Function* find(const char* name) {
    return &library_.get<Function>(name);
  }

 public:
  Libcurl() { find<decltype(curl_global_init)>("curl_global_init")(CURL_GLOBAL_DEFAULT); }

  decltype(&curl_easy_cleanup) easy_cleanup =
      find<decltype(curl_easy_cleanup)>("curl_easy_cleanup");
  decltype(&curl_easy_getinfo) easy_getinfo =
      find<decltype(curl_easy_getinfo)>("curl_easy_getinfo");
  decltype(&curl_easy_header) easy_header = find<decltype(curl_easy_header)>("curl_easy_header");
  decltype(&curl_easy_init) easy_init = find<decltype(curl_easy_init)>("curl_easy_init");
  decltype(&curl_easy_perform) easy_perform =
      find<decltype(curl_easy_perform)>("curl_easy_perform");
  decltype(&curl_easy_reset) easy_reset = find<decltype(curl_easy_reset)>("curl_easy_reset");
  decltype(&curl_easy_setopt) easy_setopt = find<decltype(curl_easy_setopt)>("curl_easy_setopt");
  decltype(&curl_slist_append) slist_append =
      find<decltype(curl_slist_append)>("curl_slist_append");
  decltype(&curl_slist_free_all) slist_free_all =
      find<decltype(curl_slist_free_all)>("curl_slist_free_all");
};

inline const Libcurl& libcurl() {
  // Never unloaded, since a transfer may still be under way at the exit.
  static const auto* const loaded = new Libcurl;
  return *loaded;
}

}  // namespace bulkhead::repository
