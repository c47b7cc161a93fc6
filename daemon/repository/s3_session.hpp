// Signed requests to one bucket, on one connection, with retries. One thread at a time uses it.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "daemon/repository/s3_account.hpp"

namespace bulkhead::repository {

/// A request has failed for good. The text never shows a credential.
class S3Error : public std::runtime_error {
 public:
  S3Error(const std::string& text, long status) : runtime_error(text), status_(status) {}

  /// Of HTTP, or 0 if there was no answer.
  [[nodiscard]] long status() const { return status_; }
  /// Whether the fault may pass without anyone changing a setting.
  [[nodiscard]] bool is_transient() const {
    return status_ == 0 || status_ == 429 || status_ >= 500;
  }

 private:
  long status_;
};

/// A range of a local file, and the SHA-256 of that range.
struct FileRange {
  std::filesystem::path file;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::string digest;
};

class S3Session {
 public:
  using Sink = std::function<void(std::string_view)>;

  struct Request {
    std::string method = "GET";
    std::string key;  ///< of characters that a URL need not encode
    S3Query query;
    FileRange content;  ///< the body of a PUT
    std::string xml;    ///< the body of a POST
    /// For an object's bytes. It is called whenever they start from the first one; a download that
    /// was cut goes on in the sink that it had.
    std::function<Sink()> open_sink;
    /// An element that the answer must have, where S3 may still fail after it has said 200.
    std::string result;
    int attempts = 5;
    /// An attempt ends when nothing has moved for this long.
    std::chrono::seconds idle_timeout{20};
    /// And after this long in any case, unless it is zero.
    std::chrono::seconds timeout{0};
    bool cleans_up = false;  ///< it is made after `cancel_all` too
  };

  struct Answer {
    std::string body;  ///< unless it went to a sink
    std::string etag;
    std::uint64_t content_length = 0;
  };

  S3Session(const S3Account& account, const std::string& bucket);

  /// Throws S3Error, with S3's words for the failure.
  Answer perform(const Request& request);
  /// The same, but gives nothing if there is no such key.
  std::optional<Answer> find(const Request& request);

  /// Has every request of the process fail within about a second, now and from now on.
  static void cancel_all() { is_cancelled_ = true; }
  [[nodiscard]] static bool is_cancelled() { return is_cancelled_; }

 private:
  std::optional<Answer> retry(const Request& request, bool may_be_absent);

  static inline std::atomic<bool> is_cancelled_{false};
  const S3Account& account_;
  std::string url_;   ///< of the bucket
  std::string host_;  ///< these two are parts of it
  std::string path_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace bulkhead::repository
