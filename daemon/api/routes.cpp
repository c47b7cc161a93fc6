#include "daemon/api/routes.hpp"

#include <charconv>

#include "config/node_json.hpp"
#include "daemon/node/changes.hpp"
#include "daemon/node/repository_care.hpp"
#include "daemon/node/runs.hpp"
#include "daemon/repository/upload.hpp"

namespace bulkhead::api {
namespace {

using nlohmann::json;
using node::Refusal;
using Handler = std::function<void(Request&, const Respond&)>;

Response json_response(const json& body) { return {200, config::dump_json(body) + '\n'}; }

node::Reply reply_by(const Respond& respond) {
  return {[respond](const json& answer) { respond(json_response(answer)); },
          [respond](const std::exception_ptr& error) { respond(error_response(error)); }};
}

Handler at_once(const std::function<json(const std::string& parameter)>& answer) {
  return [answer](Request& request, const Respond& respond) {
    respond(json_response(answer(request.parameter)));
  };
}

void respond_later(node::Node& node, const Respond& respond, const std::function<json()>& work) {
  const auto response = std::make_shared<Response>();
  node.loop().offload([work, response] { *response = json_response(work()); },
                      [respond, response](const std::exception_ptr& thrown) {
                        respond(thrown ? error_response(thrown) : std::move(*response));
                      });
}

Handler in_background(node::Node& node, json (*work)(node::Node&)) {
  return [&node, work](Request&, const Respond& respond) {
    respond_later(node, respond, [&node, work] { return work(node); });
  };
}

bool is_set(Request& request, const std::string& name) {
  return request.query[name] == "true" || request.query[name] == "1";
}

std::optional<std::size_t> read_count(const Request& request, const std::string& name) {
  if (!request.query.contains(name)) return std::nullopt;
  const std::string_view text = request.query.at(name);
  std::uint32_t count = 0;
  const auto parsed = std::from_chars(text.begin(), text.end(), count);
  if (parsed.ec == std::errc() && parsed.ptr == text.end()) return count;
  throw Refusal(Refusal::Kind::invalid, name + " must be a whole number");
}

void send_runs(node::Node& node, Request& request, const Respond& respond) {
  std::ignore = node.find(request.parameter);
  respond_later(node, respond,
                std::bind_front(node::list_runs, node.state_folder(request.parameter),
                                read_count(request, "last").value_or(10)));
}

json read_object(const node::Node& node, Request& request) {
  return node::refusing_faults([&] {
    if (request.body.empty()) return json::object();
    json body = config::parse_json(std::exchange(request.body, {}), node.limits().yaml_depth);
    if (!body.is_object()) throw std::runtime_error("the request must be a JSON object");
    return body;
  });
}

void kill(node::Node& node, Request& request, const Respond& respond) {
  std::optional<std::chrono::milliseconds> timeout = supervisor::default_stop_timeout;
  if (request.query.contains("timeout")) timeout = config::parse_duration(request.query["timeout"]);
  if (!timeout) throw Refusal(Refusal::Kind::invalid, "timeout must be a number of seconds");
  const node::Killing killing{*timeout, is_set(request, "keepState"), is_set(request, "purge"),
                              request.origin};
  if (killing.keep_state && killing.purge)
    throw Refusal(Refusal::Kind::invalid, "a purge cannot keep state");
  node.kill(request.parameter, killing, reply_by(respond));
}

void start_change(node::Node& node, const Request& request,
                  const std::function<node::Change()>& read, const Respond& respond,
                  repository::Lease upload = {}) {
  const auto read_with_origin = [read, origin = request.origin] {
    node::Change change = node::refusing_faults(read);
    change.origin = origin;
    return change;
  };
  node::Submission::begin(node, request.parameter, read_with_origin, std::move(upload),
                          reply_by(respond));
}

Handler changing(node::Node& node,
                 node::Change (*read)(node::Node&, const std::string&, const json&)) {
  return [&node, read](Request& request, const Respond& respond) {
    std::ignore = node.find(request.parameter);
    start_change(
        node, request,
        std::bind_front(read, std::ref(node), request.parameter, read_object(node, request)),
        respond);
  };
}

Handler activating(node::Node& node, bool active) {
  return [&node, active](Request& request, const Respond& respond) {
    const supervisor::State state = node.find(request.parameter).status.state;
    if (state == supervisor::State::finished) {
      throw Refusal(Refusal::Kind::conflict, "it has finished; `bulkhead restart` runs it again");
    }
    if (state == supervisor::State::failed) {
      request.body = json{{"active", active}}.dump();
      changing(node, node::read_restart)(request, respond);
      return;
    }
    node.set_active(request.parameter, active, request.origin);
    respond(json_response(node.describe(request.parameter)));
  };
}

void send_logs(node::Node& node, Request& request, const Respond& respond) {
  const std::string& name = request.parameter;
  // The log of a killed topology stays readable.
  if (!config::is_name(name) || !std::filesystem::exists(node.log_folder(name)))
    std::ignore = node.find(name);
  const auto tail = read_count(request, "tail");
  const bool follow = is_set(request, "follow");
  const auto reader = std::make_shared<logs::LogReader>(node.log_folder(name), tail);
  respond({.stream = [&node, name, follow, reader]() -> std::optional<std::string> {
    std::string piece = reader->read();
    if (piece.empty() && !(follow && node.is_live(name))) return std::nullopt;
    return piece;
  }});
}

BodySink receive_files(node::Node& node, node::Uploads& uploads, const Request& request) {
  const auto upload = std::make_shared<repository::Upload>(node.repository().local(),
                                                           uploads.find(request.parameter));
  return {
      [upload](std::string_view bytes) { node::refusing_faults([&] { upload->write(bytes); }); },
      [upload](bool whole) {
        upload->keep_finished();
        if (whole) node::refusing_faults([&] { upload->require_whole(); });
      }};
}

}  // namespace

std::vector<Route> make_routes(node::Node& node, node::Uploads& uploads) {
  const Handler ok = at_once([](auto&) { return json{{"status", "ok"}}; });
  return {
      {"GET", "/healthz", ok, {}, true},
      {"GET", "/v1/topologies", at_once([&](auto&) { return node.list(); })},
      {"POST", "/v1/topologies",
       [&](Request& request, const Respond& respond) {
         json body = read_object(node, request);
         auto upload = body["upload"].is_string() ? uploads.take(body["upload"]) : nullptr;
         request.parameter.clear();
         start_change(node, request,
                      std::bind_front(node::read_submit, std::ref(node), std::move(body)), respond,
                      std::move(upload));
       }},
      {"GET", "/v1/topologies/*", at_once([&](auto& name) { return node.describe(name); })},
      {"DELETE", "/v1/topologies/*", std::bind_front(kill, std::ref(node))},
      {"GET", "/v1/topologies/*/logs", std::bind_front(send_logs, std::ref(node))},
      {"GET", "/v1/topologies/*/libraries",
       at_once([&](auto& name) { return node.find(name).status.libraries; })},
      {"GET", "/v1/topologies/*/runs", std::bind_front(send_runs, std::ref(node))},
      {"POST", "/v1/topologies/*/trigger",
       [&](Request& request, const Respond& respond) {
         respond(json_response(node::trigger(node, request.parameter, request.query["pipeline"])));
       }},
      {"GET", "/v1/topologies/*/history",
       [&](Request& request, const Respond& respond) {
         std::ignore = node.find(request.parameter);
         respond_later(node, respond,
                       std::bind_front(node::list_history, std::ref(node), request.parameter));
       }},
      {"POST", "/v1/topologies/*/activate", activating(node, true)},
      {"POST", "/v1/topologies/*/deactivate", activating(node, false)},
      {"POST", "/v1/topologies/*/restart", changing(node, node::read_restart)},
      {"POST", "/v1/topologies/*/rollback", changing(node, node::read_rollback)},
      {"POST", "/v1/topologies/*/rebalance", changing(node, node::read_rebalance)},
      {"POST", "/v1/topologies/*/skip", changing(node, node::read_skip)},
      {"POST", "/v1/uploads",
       [&](Request& request, const Respond& respond) {
         uploads.open(std::move(read_object(node, request)["manifest"]), reply_by(respond));
       }},
      {"PUT", "/v1/uploads/*", ok,
       std::bind_front(receive_files, std::ref(node), std::ref(uploads))},
      {"GET", "/v1/repository", in_background(node, node::list_repository)},
      {"POST", "/v1/repository/verify", in_background(node, node::verify_repository)},
      {"POST", "/v1/repository/gc", in_background(node, node::collect_garbage)},
  };
}

}  // namespace bulkhead::api
