#include "daemon/supervisor/status.hpp"

#include "config/cron.hpp"

namespace bulkhead::supervisor {

using nlohmann::json;

std::string name_of_new_run() {
  static config::WallTime last;
  const auto now = config::wall_now();
  return config::format_time(last = std::max(now, last + std::chrono::milliseconds(1)));
}

std::string_view to_string(State state) {
  constexpr std::array names{"starting", "active", "inactive", "restarting", "finished", "failed"};
  return names.at(static_cast<std::size_t>(state));
}

json encode(const Status& status) {
  return {{"state", to_string(status.state)},
          {"reason", status.reason.empty() ? json() : json(status.reason)},
          {"pid", status.pid == 0 ? json() : json(status.pid)},
          {"restarts", status.restarts},
          {"givenUp", status.given_up},
          {"alone", status.alone},
          {"started", status.started},
          {"deactivated", !status.wants_active},
          {"setbacks", status.setbacks},
          {"trouble", status.trouble.empty() ? json() : json(status.trouble)},
          {"repeats", status.repeats.empty() ? json() : json(status.repeats)},
          {"checkpoint", status.checkpoint},
          {"crash", status.crash ? json(*status.crash) : json()},
          {"stuck", status.stuck ? json(*status.stuck) : json()},
          {"logLevel", status.log_level ? json(*status.log_level) : json()},
          {"countedAt", status.counted_at},
          {"components", status.components},
          {"pipelines", status.pipelines}};
}

Status decode_status(const json& json) {
  Status status;
  status.restarts = json.at("restarts");
  status.given_up = json.at("givenUp");
  status.started = json.at("started");
  status.wants_active = !json.at("deactivated");
  status.setbacks = json.at("setbacks");
  status.checkpoint = json.at("checkpoint");
  status.alone = json.at("alone");
  status.components = json.at("components");
  for (const State state : {State::finished, State::failed}) {
    if (json.at("state") == to_string(state)) status.state = state;
  }
  if (status.is_over() && json.at("reason").is_string()) status.reason = json.at("reason");
  if (json.at("crash").is_object()) status.crash = json.at("crash").get<FaultReport>();
  if (const auto level = json.find("logLevel"); level != json.end() && level->is_object())
    status.log_level = level->get<LogLevel>();
  return status;
}

}  // namespace bulkhead::supervisor
