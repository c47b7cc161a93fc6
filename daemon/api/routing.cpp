#include "daemon/api/routing.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "config/node_json.hpp"
#include "daemon/node/reply.hpp"
#include "daemon/node/token.hpp"

namespace bulkhead::api {
namespace {

bool fits(std::string_view pattern, std::string_view path, std::string& parameter) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == path;
  if (!path.starts_with(pattern.substr(0, star))) return false;
  parameter = path.substr(star, path.find('/', star) - star);
  return !parameter.empty() && path.substr(star + parameter.size()) == pattern.substr(star + 1);
}

bool has_token(std::string_view authorization, std::string_view token) {
  const std::string scheme = "Bearer ";
  return authorization.size() > scheme.size() &&
         strcasecmp(std::string(authorization.substr(0, scheme.size())).c_str(), scheme.c_str()) ==
             0 &&
         node::is_same_token(authorization.substr(scheme.size()), token);
}

}  // namespace

const Route& match(const ServerOptions& options, const RequestHeader& header, Request& request) {
  // Names and parameters hold nothing that needs percent-encoding.
  const std::string_view path = header.target.substr(0, header.target.find('?'));
  std::istringstream query(
      std::string(header.target.substr(std::min(path.size() + 1, header.target.size()))));
  for (std::string pair; std::getline(query, pair, '&');) {
    const std::size_t equals = pair.find('=');
    request.query[pair.substr(0, equals)] =
        equals == std::string::npos ? "true" : pair.substr(equals + 1);
  }

  const Route* found = nullptr;
  for (const Route& route : options.routes) {
    if (!fits(route.path, path, request.parameter)) continue;
    found = &route;
    if (route.method == header.method) break;
  }
  if ((found == nullptr || !found->is_open) && !has_token(header.authorization, options.token)) {
    throw HttpError(401, "the token is missing or wrong");
  }
  if (found == nullptr) throw HttpError(404, fmt::format("there is nothing at {}", path));
  if (found->method != header.method)
    throw HttpError(405, fmt::format("{} does not take {}", path, header.method));
  return *found;
}

Response error_response(unsigned status, std::string_view text) {
  return {status, config::dump_json({{"error", text}}) + '\n'};
}

Response error_response(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const HttpError& known) {
    return error_response(known.status(), known.what());
  } catch (const node::Refusal& refusal) {
    constexpr std::array statuses{400U, 404U, 409U};
    return error_response(statuses.at(static_cast<std::size_t>(refusal.kind())), refusal.what());
  } catch (const std::exception& other) {
    return error_response(500, other.what());
  }
}

}  // namespace bulkhead::api
