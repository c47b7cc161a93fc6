#include "endpoint.hpp"

#include <curl/curl.h>
#include <strings.h>

#include <algorithm>

namespace bulkhead::builtins::http {
namespace {

/// A shorter part of a path, a query or a header's value is more likely a word than a token.
constexpr std::size_t shortest_token = 8;

bool is_header_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return c < 128 && (std::isalnum(c) != 0 ||
                       std::string_view("!#$%&'*+-.^_`|~").find(c) != std::string_view::npos);
  });
}

bool is_header_value(std::string_view value) {
  return std::ranges::none_of(value, [](unsigned char c) { return c < ' ' && c != '\t'; });
}

bool is_named(const std::string& name, const char* wanted) {
  return strcasecmp(name.c_str(), wanted) == 0;
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  unsigned bits = 0;
  int count = 0;
  for (const unsigned char byte : bytes) {
    bits = bits << 8 | byte;
    for (count += 8; count >= 6; count -= 6) text += digits[bits >> (count - 6) & 63];
  }
  if (count > 0) text += digits[bits << (6 - count) & 63];
  return text;
}

}  // namespace

Endpoint::Endpoint(const Config& config, std::string_view content_type)
    : url_(config.get_or<std::string>("url", "")),
      method_(config.get_or<std::string>("method", "POST")),
      ca_certificates_(config.get_or<std::string>("caCertificates", "")),
      timeout_(config.get_or("timeout", std::chrono::milliseconds(1))) {
  // In a trial, a secret is null.
  if (!config.get<Value>("url").is_null()) read_url();
  read_headers(config, content_type);
  if (timeout_.count() <= 0) throw Error("timeout must be more than 0");
  if (!ca_certificates_.empty() && ca_certificates_.find("-----BEGIN ") == std::string::npos)
    throw Error("caCertificates must be the PEM text itself, as from ${SECRET-ca.pem}");
  // The longest first, since it may hold another.
  std::ranges::sort(credentials_, std::greater{}, &std::string::size);
}

void Endpoint::read_url() {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  const CURLUcode code = curl_url_set(parsed.get(), CURLUPART_URL, url_.c_str(), 0);
  const auto part = [&](CURLUPart which, unsigned flags = 0) {
    char* raw = nullptr;
    curl_url_get(parsed.get(), which, &raw, flags);
    const std::unique_ptr<char, decltype(&curl_free)> owned(raw, curl_free);
    return std::string(raw != nullptr ? raw : "");
  };
  const std::string scheme = part(CURLUPART_SCHEME);
  // With a second @, libcurl may take the end of the password for a part of the host.
  if (code != CURLUE_OK || (scheme != "http" && scheme != "https") ||
      part(CURLUPART_HOST).find('@') != std::string::npos) {
    throw Error(
        "url must be like https://USER:PASSWORD@HOST:PORT/PATH, with each space, and each of @ / ? "
        "# in the password, written as %XX");
  }
  origin_ = scheme + "://" + part(CURLUPART_HOST) + ':' + part(CURLUPART_PORT, CURLU_DEFAULT_PORT);
  for (const unsigned flags : {0U, unsigned{CURLU_URLDECODE}}) {
    note_credential(part(CURLUPART_USER, flags), "", shortest_token);
    note_credential(part(CURLUPART_PASSWORD, flags), "", 1);
    note_credential(part(CURLUPART_PATH, flags), "/", shortest_token);
    note_credential(part(CURLUPART_QUERY, flags), "&", 1);
    note_credential(part(CURLUPART_QUERY, flags), "&=", shortest_token);
  }
  const std::string login =
      part(CURLUPART_USER, CURLU_URLDECODE) + ':' + part(CURLUPART_PASSWORD, CURLU_URLDECODE);
  if (login.size() > 1) note_credential(base64(login), "", 1);
}

void Endpoint::read_headers(const Config& config, std::string_view content_type) {
  const Type type = config.get_or("headers", Value()).type();
  if (type != Type::map && type != Type::null)
    throw Error("headers must be a mapping from names to values");
  bool has_content_type = false;
  for (const auto& [name, given] :
       config.get_or("headers", std::map<std::string, std::optional<std::string>>())) {
    // A whole line in place of a name would hold its value.
    if (!is_header_name(name))
      throw Error("headers: a name may have only letters, digits and signs such as - and _");
    if (!given && !config.has("topology.trial")) throw Error("headers: " + name + " has no value");
    const std::string value = given.value_or("");
    if (!is_header_value(value))
      throw Error("headers: the value of " + name + " has a line end or another control character");
    for (const char* own : {"Content-Length", "Idempotency-Key", "Transfer-Encoding"}) {
      if (is_named(name, own)) throw Error("headers: the sink sets " + name + " itself");
    }
    headers_.push_back(value.empty() ? name + ';' : std::string(name).append(": ").append(value));
    if (is_named(name, "Content-Type")) {
      has_content_type = true;
      continue;
    }
    note_credential(value, "", 4);
    note_credential(value, " ,;=", is_named(name, "Authorization") ? 4 : shortest_token);
  }
  if (!has_content_type) headers_.push_back("Content-Type: " + std::string(content_type));
  // Otherwise libcurl waits for a second before a large body, for an answer that few servers give.
  headers_.emplace_back("Expect:");
}

/// As it is, and as a server may echo it in JSON or in an address.
std::set<std::string> Endpoint::spellings_of(std::string_view credential) {
  const std::map<char, std::string_view> percent_codes{{'/', "%2F"}, {'+', "%2B"}, {'=', "%3D"}};
  std::string in_json;
  std::string in_address;
  for (const char c : credential) {
    if (c == '/' || c == '"' || c == '\\') in_json += '\\';
    in_json += c;
    in_address += percent_codes.contains(c) ? percent_codes.at(c) : std::string_view(&c, 1);
  }
  return {std::string(credential), in_json, in_address};
}

void Endpoint::note_credential(std::string_view text, std::string_view separators,
                               std::size_t shortest_part) {
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find_first_of(separators));
    if (part.size() >= shortest_part)
      std::ranges::copy(spellings_of(part), std::back_inserter(credentials_));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
  }
}

std::string Endpoint::without_credentials(std::string text) const {
  constexpr std::string_view mask = "***";
  for (const std::string& credential : credentials_) {
    for (std::size_t at = text.find(credential); at != std::string::npos;
         at = text.find(credential, at + mask.size()))
      text.replace(at, credential.size(), mask);
  }
  return text;
}

}  // namespace bulkhead::builtins::http
