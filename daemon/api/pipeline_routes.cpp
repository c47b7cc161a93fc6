#include "daemon/api/pipeline_routes.hpp"

#include <fmt/core.h>

#include "daemon/node/backfills.hpp"
#include "daemon/node/runs.hpp"

namespace bulkhead::api {
namespace {

using nlohmann::json;

void send_runs(node::Node& node, Request& request, const Respond& respond) {
  const auto& job = node.find(request.parameter).job;
  const auto list = [count = read_count(request, "last").value_or(10),
                     sandbox =
                         job ? job->sandbox() : nullptr](const std::filesystem::path& folder) {
    json runs = node::list_runs(folder, count);
    if (sandbox) node::advise_on_denials(*sandbox, runs);
    return runs;
  };
  answer_from_state(node, request.parameter, respond, list);
}

void trigger_pipeline(node::Node& node, Request& request, const Respond& respond) {
  respond(json_response(node::trigger(node, request.parameter, request.query["pipeline"])));
}

void rerun_iteration(node::Node& node, Request& request, const Respond& respond) {
  const std::string& name = request.parameter;
  const std::string& pipeline = request.query["pipeline"];
  const auto iteration = config::parse_number<std::int64_t>(request.query["iteration"]);
  node::require_active_pipeline(node, name, pipeline);
  if (!iteration)
    throw node::Refusal(node::Refusal::Kind::invalid, "iteration must be a whole number");
  const auto check = [pipeline, number = *iteration](const std::filesystem::path& folder) {
    node::require_ended_iteration(folder, pipeline, number);
    return json();
  };
  answer_from_state(node, name, respond, check, [=, &node](const json&) {
    return node::trigger(node, name, pipeline, iteration);
  });
}

/// No other change of the topology may move its history meanwhile. The log and the worker are told.
void change_backfills(node::Node& node, const Request& request, const Respond& respond,
                      const StateWork& change, const std::string& done) {
  const std::string& name = request.parameter;
  const auto held = std::make_shared<node::Claim>(node.claim(name));
  answer_from_state(
      node, name, respond, change, [=, &node, origin = request.author()](json backfill) {
        held->reset();
        const node::Topology& topology = node.find(name);
        topology.log->announce(
            {"info", fmt::format("backfill {} of pipeline {}, from {} to {}, was {} by {}",
                                 backfill["id"].dump(), backfill["pipeline"].dump(),
                                 backfill["from"].get<std::string>(),
                                 backfill["to"].get<std::string>(), done, origin)});
        if (topology.job) topology.job->apply_backfills();
        return backfill;
      });
}

void start_backfill(node::Node& node, Request& request, const Respond& respond) {
  const node::BackfillRequest wanted{request.query["from"], request.query["to"],
                                     is_set(request, "skipSucceeded"), is_set(request, "dryRun")};
  const config::Pipeline pipeline =
      node::require_pipeline(node, request.parameter, request.query["pipeline"]);
  const auto start = [=](const std::filesystem::path& folder) {
    return node::start_backfill(folder, pipeline, wanted);
  };
  if (wanted.is_dry_run) {
    answer_from_state(node, request.parameter, respond, start);
  } else {
    change_backfills(node, request, respond, start, "started");
  }
}

void cancel_backfill(node::Node& node, Request& request, const Respond& respond) {
  std::ignore = node.find(request.parameter);
  const auto cancel = [pipeline = request.query["pipeline"]](const std::filesystem::path& folder) {
    return node::cancel_backfill(folder, pipeline);
  };
  change_backfills(node, request, respond, cancel, "cancelled");
}

void send_backfills(node::Node& node, Request& request, const Respond& respond) {
  const std::string& name = request.parameter;
  const std::string& pipeline = request.query["pipeline"];
  const auto list = [pipeline](const std::filesystem::path& folder) {
    return node::list_backfills(folder, pipeline);
  };
  answer_from_state(node, name, respond, list, [=, &node](json all) {
    if (all.empty() && !pipeline.empty()) node::require_pipeline(node, name, pipeline);
    for (json& backfill : all) {
      if (backfill["status"] != "running") continue;
      const std::string reason = node::backfill_waits_for(node.find(name), backfill["pipeline"]);
      if (!reason.empty()) backfill["waiting"] = reason;
    }
    return all;
  });
}

}  // namespace

std::vector<Route> make_pipeline_routes(node::Node& node) {
  const auto on_node = [&](auto handle) { return std::bind_front(handle, std::ref(node)); };
  return {
      {"GET", "/v1/topologies/*/runs", Access::read, on_node(send_runs)},
      {"POST", "/v1/topologies/*/trigger", Access::full, on_node(trigger_pipeline)},
      {"POST", "/v1/topologies/*/rerun", Access::full, on_node(rerun_iteration)},
      {"GET", "/v1/topologies/*/backfills", Access::read, on_node(send_backfills)},
      {"POST", "/v1/topologies/*/backfills", Access::full, on_node(start_backfill)},
      {"DELETE", "/v1/topologies/*/backfills", Access::full, on_node(cancel_backfill)},
  };
}

}  // namespace bulkhead::api
