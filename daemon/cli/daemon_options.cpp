#include "daemon/cli/daemon_options.hpp"

#include <cstdlib>

#include "config/limits.hpp"

namespace bulkhead::cli {
namespace {

std::string or_environment(const std::string& given, const char* name) {
  const char* value = std::getenv(name);
  return given.empty() && value != nullptr ? value : given;
}

/// The user's own daemon's, unless there is none or the system's service has the default port.
std::filesystem::path default_token(bool is_default_host) {
  const std::filesystem::path own = default_state_dir() / "token";
  std::error_code unknown;
  const bool has_service = std::filesystem::exists("/run/bulkhead", unknown);
  return has_service && (is_default_host || !exists(own, unknown)) ? "/etc/bulkhead/token" : own;
}

}  // namespace

std::vector<Option> DaemonOptions::options() {
  return {{"--host", &host, "HOST:PORT", "The daemon (BULKHEAD_HOST; default 127.0.0.1:7470)"},
          {"--token-file", &token_file, "FILE",
           "Its token (BULKHEAD_TOKEN_FILE; default: that of this machine's daemon)"},
          {"--ca-file", &tls.ca, "FILE", "Use TLS, and trust these authorities (BULKHEAD_CA_FILE)"},
          {"--cert", &tls.cert, "FILE", "Use TLS, and show this certificate (BULKHEAD_CERT)"},
          {"--key", &tls.key, "FILE", "That certificate's key (BULKHEAD_KEY)"},
          {"--json", &json, "", "Report as JSON"}};
}

api::Client DaemonOptions::client() const {
  const std::string address = or_environment(host, "BULKHEAD_HOST");
  const std::string file = or_environment(token_file, "BULKHEAD_TOKEN_FILE");
  const api::TlsFiles files{or_environment(tls.cert, "BULKHEAD_CERT"),
                            or_environment(tls.key, "BULKHEAD_KEY"),
                            or_environment(tls.ca, "BULKHEAD_CA_FILE")};
  api::Address where = address.empty() ? api::Address{} : api::Address::parse(address);
  if (!address.starts_with("http://") && !(files.ca + files.cert + files.key).empty())
    where.uses_tls = true;
  return {where,
          {file.empty() ? default_token(address.empty()).string() : file, file.empty(), files}};
}

std::filesystem::path default_state_dir() {
  if (const std::string base = or_environment("", "XDG_STATE_HOME"); !base.empty())
    return base + "/bulkhead";
  const std::string home = or_environment("", "HOME");
  return home.empty() ? "/var/lib/bulkhead" : home + "/.local/state/bulkhead";
}

std::filesystem::path secrets_folder(const std::string& given) {
  const std::string folder = or_environment(given, "CREDENTIALS_DIRECTORY");
  return folder.empty() ? std::filesystem::path() : std::filesystem::absolute(folder);
}

Option secrets_option(std::string& folder) {
  return {"--secrets-dir", &folder, "DIR",
          "A file for each ${SECRET-name}; default $CREDENTIALS_DIRECTORY"};
}

std::string checked_count(std::string_view flag, const std::string& text) {
  if (!text.empty() && text.find_first_not_of("0123456789") == std::string::npos) return text;
  throw std::invalid_argument(std::string(flag) + ' ' + text + ": expected a whole number");
}

std::chrono::milliseconds read_timeout(const std::string& text, std::string_view flag) {
  if (const auto time = config::parse_duration(text)) return *time;
  throw std::invalid_argument(std::string(flag) + ' ' + text +
                              ": expected seconds, or a time such as 500ms or 2m");
}

}  // namespace bulkhead::cli
