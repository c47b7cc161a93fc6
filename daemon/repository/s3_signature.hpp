// AWS Signature Version 4 for requests to S3.
//
// libcurl can sign too, but its releases disagree on how a query is normalised first: that of
// Debian 13 signs a `+` wrongly (curl issue 20543). Continuation tokens and upload ids are the
// server's to choose, and may have any character. So a query is encoded once, here, and that same
// text is both signed and sent.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

namespace bulkhead::repository {

struct S3Credentials {
  std::string key_id;
  std::string secret;
  std::string session_token;  ///< empty unless they are temporary
  std::string source;         ///< where they were found, for messages

  bool operator==(const S3Credentials&) const = default;
};

using S3Query = std::map<std::string, std::string>;

/// In the canonical form: sorted, and with all but letters, digits and `-._~` percent-encoded.
std::string encode_query(const S3Query& query);

/// What a signature covers, each part as it is sent.
struct SignedParts {
  std::string method;
  std::string host;
  std::string path;
  std::string query;
  std::string body_digest;  ///< S3 refuses a body with another SHA-256
};

/// The header lines that authenticate the request, with Authorization last.
std::vector<std::string> signed_headers(const SignedParts& request,
                                        const S3Credentials& credentials, const std::string& region,
                                        std::chrono::system_clock::time_point now);

}  // namespace bulkhead::repository
