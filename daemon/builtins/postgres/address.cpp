#include "address.hpp"

#include <libpq-fe.h>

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
  parameters["client_encoding"] = "UTF8";
  return parameters;
}

}  // namespace bulkhead::builtins::postgres
