// Helpers that the handlers of API routes share.
#pragma once

#include "config/node_json.hpp"
#include "config/number.hpp"
#include "daemon/api/server.hpp"
#include "daemon/node/node.hpp"

namespace bulkhead::api {

inline Response json_response(const nlohmann::json& body) {
  return {200, config::dump_json(body) + '\n'};
}

/// `work` runs in the background.
inline void respond_later(node::Node& node, const Respond& respond,
                          const std::function<nlohmann::json()>& work) {
  const auto response = std::make_shared<Response>();
  node.loop().offload([work, response] { *response = json_response(work()); },
                      [respond, response](const std::exception_ptr& thrown) {
                        respond(thrown ? error_response(thrown) : std::move(*response));
                      });
}

using StateWork = std::function<nlohmann::json(const std::filesystem::path& state_folder)>;

/// Does the work in the background, with the rights of the topology's owner. Back on the event
/// loop, `then` gets its result. What either throws is the response.
inline void work_on_state(node::Node& node, const std::string& name, const Respond& respond,
                          const StateWork& work, const std::function<void(nlohmann::json)>& then) {
  std::ignore = node.find(name);
  const auto result = std::make_shared<nlohmann::json>();
  node.loop().offload(
      [=, &node, folder = node.state_folder(name)] {
        node.run_as_owner(name, folder, [&] { *result = work(folder); });
      },
      [=](const std::exception_ptr& thrown) {
        try {
          if (thrown) std::rethrow_exception(thrown);
          then(std::move(*result));
        } catch (const std::exception&) {
          respond(error_response(std::current_exception()));
        }
      });
}

/// The same, where `finish` makes the answer from the result.
inline void answer_from_state(
    node::Node& node, const std::string& name, const Respond& respond, const StateWork& work,
    const std::function<nlohmann::json(nlohmann::json)>& finish = std::identity()) {
  work_on_state(node, name, respond, work,
                [=](nlohmann::json result) { respond(json_response(finish(std::move(result)))); });
}

inline bool is_set(Request& request, const std::string& name) {
  return request.query[name] == "true" || request.query[name] == "1";
}

inline std::optional<std::size_t> read_count(const Request& request, const std::string& name) {
  if (!request.query.contains(name)) return std::nullopt;
  if (const auto count = config::parse_number<std::uint32_t>(request.query.at(name))) return *count;
  throw node::Refusal(node::Refusal::Kind::invalid, name + " must be a whole number");
}

inline std::chrono::milliseconds read_duration(const Request& request, const std::string& name,
                                               std::chrono::milliseconds fallback) {
  if (!request.query.contains(name)) return fallback;
  if (const auto time = config::parse_duration(request.query.at(name))) return *time;
  throw node::Refusal(node::Refusal::Kind::invalid, name + " must be a number of seconds");
}

}  // namespace bulkhead::api
