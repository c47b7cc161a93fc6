#include "daemon/supervisor/status.hpp"

namespace bulkhead::supervisor {

using nlohmann::json;

std::string_view to_string(State state) {
  constexpr std::array names{"starting", "active", "restarting", "finished", "failed"};
  return names.at(static_cast<std::size_t>(state));
}

json encode(const Status& status) {
  return {{"state", to_string(status.state)},
          {"reason", status.reason.empty() ? json() : json(status.reason)},
          {"pid", status.pid == 0 ? json() : json(status.pid)},
          {"restarts", status.restarts},
          {"givenUp", status.given_up},
          {"alone", status.alone},
          {"crash", status.crash ? json(*status.crash) : json()},
          {"stuck", status.stuck ? json(*status.stuck) : json()},
          {"components", status.components},
          {"pipelines", status.pipelines}};
}

Status decode_status(const json& json) {
  Status status{.restarts = json.at("restarts"),
                .given_up = json.at("givenUp"),
                .alone = json.at("alone"),
                .components = json.at("components")};
  for (const State state : {State::finished, State::failed}) {
    if (json.at("state") == to_string(state)) status.state = state;
  }
  if (status.is_over() && json.at("reason").is_string()) status.reason = json.at("reason");
  if (json.at("crash").is_object()) status.crash = json.at("crash").get<FaultReport>();
  return status;
}

}  // namespace bulkhead::supervisor
