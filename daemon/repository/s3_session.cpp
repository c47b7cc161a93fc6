#include "daemon/repository/s3_session.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <thread>

#include "daemon/bundle/digest.hpp"
#include "daemon/repository/s3_attempt.hpp"

namespace bulkhead::repository {
namespace {

constexpr int most_timeouts = 2;
constexpr std::chrono::milliseconds first_backoff{100};

std::string bucket_url(const S3Account& account, const std::string& bucket) {
  if (!account.endpoint().empty()) return account.endpoint() + '/' + bucket;
  const std::string amazon = fmt::format("s3.{}.amazonaws.com", account.region());
  // Amazon's certificate covers only one label before its own name.
  if (bucket.find('.') != std::string::npos) return fmt::format("https://{}/{}", amazon, bucket);
  return fmt::format("https://{}.{}", bucket, amazon);
}

/// The path as libcurl sends it, which resolves the segments `.` and `..`.
std::string without_dots(const std::string& path) {
  std::vector<std::string> segments;
  boost::split(segments, path, [](char c) { return c == '/'; });
  std::vector<std::string> kept;
  for (const std::string& segment : segments) {
    if (segment == ".." && kept.size() > 1) kept.pop_back();
    if (segment != "." && segment != "..") kept.push_back(segment);
  }
  return boost::join(kept, "/");
}

std::string body_digest(const S3Session::Request& request) {
  if (request.method == "PUT") return request.content.digest;
  bundle::Hasher hasher;
  hasher.add(request.xml);
  return hasher.finish();
}

bool is_about_credentials(const S3Attempt& attempt) {
  return attempt.status() == 403 || attempt.element("Code").find("Token") != std::string::npos;
}

S3Error error_of(const S3Attempt& attempt, const std::string& url, const std::string& region,
                 const S3Credentials& credentials) {
  if (attempt.status() == 0) return {fmt::format("cannot reach {}: {}", url, attempt.failure()), 0};
  const std::string code = attempt.element("Code");
  std::string message = attempt.element("Message");
  // Some servers quote what they were sent.
  for (const std::string& key : {credentials.session_token, credentials.secret, credentials.key_id})
    boost::replace_all(message, key, "***");
  std::string text = fmt::format("{} answers {}", url, attempt.status());
  if (!code.empty()) {
    text += fmt::format(" {}: {}", code, message);
  } else if (attempt.status() / 100 == 2) {
    text += ", but not as S3 does";
  }
  const std::string actual_region = attempt.header("x-amz-bucket-region");
  if (!actual_region.empty() && actual_region != region) {
    text +=
        fmt::format("\n  the bucket is in {}, not in {}; set AWS_REGION or the profile's region",
                    actual_region, region);
  } else if (code == "NoSuchBucket") {
    text += "\n  create the bucket, or correct its name";
  } else if (is_about_credentials(attempt)) {
    text += "\n  the credentials are from " + credentials.source;
  }
  return {text, attempt.status()};
}

}  // namespace

S3Session::S3Session(const S3Account& account, const std::string& bucket)
    : account_(account),
      url_(bucket_url(account, bucket)),
      curl_(libcurl().easy_init(), libcurl().easy_cleanup) {
  const std::string rest = url_.substr(url_.find("//") + 2);
  host_ = rest.substr(0, rest.find('/'));
  path_ = rest.substr(host_.size());
  // A proxy on the way may drop a default port, which would break the signature.
  const std::string default_port =
      url_.find(':') == std::string_view("http").size() ? ":80" : ":443";
  if (host_.ends_with(default_port)) host_.resize(host_.size() - default_port.size());
}

S3Session::Answer S3Session::perform(const Request& request) {
  return retry(request, false).value_or(Answer{});
}

std::optional<S3Session::Answer> S3Session::find(const Request& request) {
  return retry(request, true);
}

std::optional<S3Session::Answer> S3Session::retry(const Request& request, bool may_be_absent) {
  const SignedParts parts{request.method, host_, without_dots(path_ + '/' + request.key),
                          encode_query(request.query), body_digest(request)};
  const std::string url = url_ + '/' + request.key + (parts.query.empty() ? "" : '?' + parts.query);
  CURL* curl = curl_.get();
  DownloadProgress download;
  int failures = 0;
  int timeouts = 0;
  while (true) {
    libcurl().easy_reset(curl);
    libcurl().easy_setopt(curl, CURLOPT_URL, url.c_str());
    libcurl().easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    if (!account_.ca_bundle().empty())
      libcurl().easy_setopt(curl, CURLOPT_CAINFO, account_.ca_bundle().c_str());
    const S3Credentials credentials = account_.credentials();
    S3Attempt attempt(curl, request, download);
    attempt.run(
        signed_headers(parts, credentials, account_.region(), std::chrono::system_clock::now()));
    if (attempt.has_succeeded()) return attempt.answer();
    if (is_cancelled_ && !request.cleans_up) throw S3Error("the daemon is shutting down", 0);
    const std::string code = attempt.element("Code");
    const bool is_absent =
        attempt.status() == 404 && (code == "NoSuchKey" || request.method == "HEAD");
    if (may_be_absent && is_absent) return std::nullopt;

    if (attempt.has_resumed()) {
      failures = 0;
      timeouts = 0;
    }
    ++failures;
    if (attempt.has_timed_out()) ++timeouts;
    const S3Error error = error_of(attempt, url_, account_.region(), credentials);
    const bool has_failed_late = attempt.status() == 200;
    const bool was_rotated = is_about_credentials(attempt) && account_.credentials() != credentials;
    const bool may_pass =
        error.is_transient() || code == "RequestTimeout" || has_failed_late || was_rotated;
    if (!may_pass || is_cancelled_ || failures >= request.attempts || timeouts >= most_timeouts)
      throw S3Error(error);
    for (int i = 0; i < 1 << (failures - 1) && !is_cancelled_; ++i)
      std::this_thread::sleep_for(first_backoff);
  }
}

}  // namespace bulkhead::repository
