// From a request's header to its route.
#pragma once

#include <stdexcept>

#include "daemon/api/server.hpp"

namespace bulkhead::api {

class HttpError : public std::runtime_error {
 public:
  HttpError(unsigned status, const std::string& text) : std::runtime_error(text), status_(status) {}
  [[nodiscard]] unsigned status() const { return status_; }

 private:
  unsigned status_;
};

struct RequestHeader {
  std::string_view method;
  std::string_view target;
  std::string_view authorization;
};

/// Throws HttpError unless the header has a token that gives that access.
void authorize(const Keys& keys, std::string_view authorization, Access needed);

/// Fills in the request's parameter and query. Throws HttpError without a route or the token.
const Route& match(const ServerOptions& options, const RequestHeader& header, Request& request);

}  // namespace bulkhead::api
