#include "daemon/repository/s3_signature.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>

#include "daemon/bundle/digest.hpp"

namespace bulkhead::repository {
namespace {

std::string percent_encoded(std::string_view text) {
  constexpr std::string_view unreserved =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";
  std::string encoded;
  for (const char c : text) {
    if (unreserved.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::vector<unsigned char> hmac_sha256(const std::vector<unsigned char>& key,
                                       std::string_view text) {
  std::vector<unsigned char> code(SHA256_DIGEST_LENGTH);
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), code.data(),
           nullptr) == nullptr)
    throw std::runtime_error("OpenSSL cannot compute HMAC-SHA256");
  return code;
}

}  // namespace

std::string encode_query(const S3Query& query) {
  std::string text;
  for (const auto& [name, value] : query) {
    if (!text.empty()) text += '&';
    text += fmt::format("{}={}", percent_encoded(name), percent_encoded(value));
  }
  return text;
}

std::vector<std::string> signed_headers(const SignedParts& request,
                                        const S3Credentials& credentials, const std::string& region,
                                        std::chrono::system_clock::time_point now) {
  const std::string time =
      fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(now)));
  std::map<std::string, std::string> headers{
      {"host", request.host}, {"x-amz-content-sha256", request.body_digest}, {"x-amz-date", time}};
  if (!credentials.session_token.empty())
    headers["x-amz-security-token"] = credentials.session_token;

  std::vector<std::string> lines;
  std::string names;
  bundle::Hasher canonical;
  canonical.add(fmt::format("{}\n{}\n{}\n", request.method, request.path, request.query));
  for (const auto& [name, value] : headers) {
    lines.push_back(fmt::format("{}: {}", name, value));
    canonical.add(fmt::format("{}:{}\n", name, value));
    if (!names.empty()) names += ';';
    names += name;
  }
  canonical.add(fmt::format("\n{}\n{}", names, request.body_digest));

  const std::array<std::string, 4> steps{time.substr(0, time.find('T')), region, "s3",
                                         "aws4_request"};
  const std::string secret = "AWS4" + credentials.secret;
  std::vector<unsigned char> key(secret.begin(), secret.end());
  for (const std::string& step : steps) key = hmac_sha256(key, step);
  const std::string scope = fmt::format("{}", fmt::join(steps, "/"));
  const std::vector<unsigned char> signature = hmac_sha256(
      key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, canonical.finish()));
  lines.push_back(fmt::format(
      "Authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={:02x}",
      credentials.key_id, scope, names, fmt::join(signature, "")));
  return lines;
}

}  // namespace bulkhead::repository
