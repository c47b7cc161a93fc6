// Signed requests to one bucket, on one connection, with retries. One thread at a time uses it.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

namespace bulkhead::repository {

struct S3Account {
  std::string endpoint;  ///< empty for Amazon's
  std::string region;
  std::string key_id;
  std::string secret;
  std::string session_token;
  std::string ca_bundle;

  /// From the usual variables. The first call takes the credentials out of the environment, which
  /// workers inherit, so it has to come before there are other threads.
  static const S3Account& from_environment();
};

class S3Session {
 public:
  struct Request {
    std::string method = "GET";
    std::string key;
    std::string query;           ///< sorted and encoded, as the signature needs it
    std::filesystem::path file;  ///< the body of a PUT
    std::string digest;          ///< of that
    /// Called at the start of each try, for where the answer's body goes.
    std::function<std::function<void(std::string_view)>()> open_sink;
  };

  S3Session(const S3Account& account, const std::string& bucket);

  /// False if there is no such key. Throws for any other failure, with S3's words for it.
  bool perform(const Request& request);
  /// As the last answer stated it.
  [[nodiscard]] std::uint64_t content_length() const;
  [[nodiscard]] std::string encoded(const std::string& text) const;

 private:
  struct Transfer;

  void prepare(const Request& request, Transfer& transfer);

  const S3Account& account_;
  std::string url_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace bulkhead::repository
