#include <nlohmann/json.hpp>

#include "daemon/cli/daemon_options.hpp"
#include "daemon/cli/output.hpp"

namespace bulkhead::cli {
namespace {

int list(const DaemonOptions& daemon) {
  const nlohmann::json all = daemon.client().get("/v1/topologies");
  if (daemon.json) {
    print_json(all);
    return 0;
  }
  Table rows{{"NAME", "STATE", "VERSION", "RESTARTS", "PID", "WORKER"}};
  for (const nlohmann::json& it : all) {
    rows.push_back({it.at("name"), it.at("state"), abbreviated(it.at("version")),
                    cell(it.at("restarts")), cell(it.at("pid")),
                    it.at("alone") ? "-" : cell(it.at("worker"))});
  }
  print_table(rows);
  return 0;
}

}  // namespace

Command list_command() {
  auto daemon = std::make_shared<DaemonOptions>();
  return {"list", "List a daemon's topologies", daemon->options(),
          [daemon] { return list(*daemon); }};
}

}  // namespace bulkhead::cli
