// Where `http-sink` sends its requests, and what each of them carries. All of it comes from the
// config, so no field of a tuple can change it.
#pragma once

#include <bulkhead/bulkhead.hpp>
#include <set>

namespace bulkhead::builtins::http {

class Endpoint {
 public:
  /// No error quotes the address or a header's value.
  Endpoint(const Config& config, std::string_view content_type);

  [[nodiscard]] const std::string& url() const { return url_; }
  /// The scheme, the host and the port. A webhook's path and query are often its password.
  [[nodiscard]] const std::string& origin() const { return origin_; }
  [[nodiscard]] const std::string& method() const { return method_; }
  /// Each is a line as libcurl takes it.
  [[nodiscard]] const std::vector<std::string>& headers() const { return headers_; }
  /// PEM, or empty for the system's.
  [[nodiscard]] const std::string& ca_certificates() const { return ca_certificates_; }
  [[nodiscard]] std::chrono::milliseconds timeout() const { return timeout_; }

  /// For text from the server, which may repeat what it was sent.
  [[nodiscard]] std::string without_credentials(std::string text) const;

 private:
  void read_url();
  void read_headers(const Config& config, std::string_view content_type);
  static std::set<std::string> spellings_of(std::string_view credential);
  void note_credential(std::string_view text, std::string_view separators,
                       std::size_t shortest_part);

  std::string url_;
  std::string origin_;
  std::string method_;
  std::vector<std::string> headers_;
  std::string ca_certificates_;
  std::chrono::milliseconds timeout_;
  std::vector<std::string> credentials_;
};

}  // namespace bulkhead::builtins::http
