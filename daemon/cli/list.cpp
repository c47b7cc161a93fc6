#include <nlohmann/json.hpp>

#include "daemon/cli/fleet.hpp"
#include "daemon/cli/output.hpp"

namespace bulkhead::cli {
namespace {

int list(const DaemonOptions& daemon) {
  Fleet fleet(daemon);
  Table rows{
      {"NAME", "STATE", "VERSION", "RESTARTS", "PID", "WORKER", fleet.is_several() ? "HOST" : ""}};
  const auto answers = fleet.gather([&](const api::Client& node) {
    const std::string target = "/v1/topologies";
    return fleet.is_several() ? node.get(target, quick_patience) : node.get(target);
  });
  for (const auto& [host, all] : answers) {
    for (const nlohmann::json& it : all) {
      rows.push_back({it.at("name"), it.at("state"), abbreviated(it.at("version")),
                      cell(it.at("restarts")), cell(it.at("pid")),
                      it.at("alone") ? "-" : cell(it.at("worker")),
                      fleet.is_several() ? host : ""});
    }
  }
  std::stable_sort(rows.begin() + 1, rows.end(),
                   [](const auto& a, const auto& b) { return a[0] < b[0]; });
  for (const std::string& host : fleet.failed())
    rows.push_back({"-", "unreachable", "-", "-", "-", "-", host});
  daemon.json ? fleet.report(answers, {}) : print_table(rows);
  fleet.require_all();
  return 0;
}

}  // namespace

Command list_command() {
  auto daemon = std::make_shared<DaemonOptions>();
  return {"list", "List a daemon's topologies", daemon->options(),
          [daemon] { return list(*daemon); }};
}

}  // namespace bulkhead::cli
