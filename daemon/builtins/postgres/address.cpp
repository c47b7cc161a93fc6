#include "address.hpp"

#include <arpa/inet.h>
#include <libpq-fe.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>

namespace bulkhead::builtins::postgres {
namespace {

/// libpq would take a part of such a password for the host or the port, and name it in its errors.
void refuse_ambiguous_password(std::string_view url) {
  if (!url.starts_with("postgres://") && !url.starts_with("postgresql://")) return;
  url.remove_prefix(url.find("//") + 2);
  const std::size_t last_at = url.rfind('@');
  if (last_at == std::string_view::npos || url.find_first_of("@/?") == last_at) return;
  throw Error(
      "url: it is not clear where the password ends; write @ as %40, / as %2F and ? as %3F within "
      "a name or a password, or use the key `password`");
}

/// A parameter, or else the variable that libpq takes it from.
std::string setting_of(const Parameters& parameters, const char* keyword, const char* variable) {
  if (const auto found = parameters.find(keyword); found != parameters.end()) return found->second;
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

/// A Unix socket or loopback.
bool is_local(const std::string& host) {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1)
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  return host.empty() || host.starts_with('/') || host.starts_with('@') || host == "localhost" ||
         host == "::1";
}

/// Where libpq looks by default.
bool has_own_ca_file() {
  const char* home = std::getenv("HOME");
  return home != nullptr &&
         access((std::string(home) + "/.postgresql/root.crt").c_str(), R_OK) == 0;
}

/// By its own default, libpq gives the password and the rows to whoever answers at the address.
void verify_remote_servers(Parameters& parameters) {
  if (!setting_of(parameters, "sslmode", "PGSSLMODE").empty() ||
      !setting_of(parameters, "service", "PGSERVICE").empty())
    return;
  std::istringstream hosts(setting_of(parameters, "host", "PGHOST") + ',' +
                           setting_of(parameters, "hostaddr", "PGHOSTADDR"));
  bool is_remote = false;
  for (std::string host; std::getline(hosts, host, ',');) is_remote = is_remote || !is_local(host);
  if (!is_remote) return;
  parameters["sslmode"] = "verify-full";
  // Only from version 16 on can libpq find the system's CA certificates itself.
  if (setting_of(parameters, "sslrootcert", "PGSSLROOTCERT").empty() && !has_own_ca_file())
    parameters["sslrootcert"] = "/etc/ssl/certs/ca-certificates.crt";
}

}  // namespace

Parameters read_parameters(const Context& context) {
  // A server that has vanished is noticed within about half a minute.
  Parameters parameters{
      {"connect_timeout", "5"},
      {"keepalives_idle", "15"},
      {"keepalives_interval", "5"},
      {"keepalives_count", "3"},
      {"fallback_application_name",
       "bulkhead " + std::string(context.topology()) + '.' + std::string(context.component())}};
  // In a trial, a secret is null.
  const auto url = context.config().get_or<std::string>("url", "");
  refuse_ambiguous_password(url);
  // libpq's own message would quote the text.
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (!options) {
    throw Error(
        "url must be like postgresql://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=verify-full, with "
        "only libpq's parameters, and with % written as %25");
  }
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr) parameters[option->keyword] = option->val;
  }
  for (const char* shown : {"dbname", "user", "host", "port"}) {
    // The server's and libpq's messages quote these.
    const auto found = parameters.find(shown);
    if (found != parameters.end() && found->second.find("password=") != std::string::npos)
      throw Error(std::string("url has a password inside its ") + shown +
                  "; parameters start with ?");
  }
  if (auto password = context.config().get_or<std::string>("password", ""); !password.empty())
    parameters["password"] = std::move(password);
  verify_remote_servers(parameters);
  parameters["client_encoding"] = "UTF8";
  return parameters;
}

}  // namespace bulkhead::builtins::postgres
