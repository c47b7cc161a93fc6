#include <nlohmann/json.hpp>

#include "daemon/cli/daemon_options.hpp"
#include "daemon/cli/output.hpp"

namespace bulkhead::cli {
namespace {

struct HistoryArguments {
  std::string name;
  DaemonOptions daemon;
};

int show_history(const HistoryArguments& arguments) {
  const nlohmann::json all =
      arguments.daemon.client().get(api::topology_target(arguments.name, "/history"));
  if (arguments.daemon.json) {
    print_json(all);
    return 0;
  }
  Table rows{{"VERSION", "TIME", "CAUSE", ""}};
  for (const nlohmann::json& it : all) {
    const char* mark = it.value("undone", false) ? "undone" : "";
    rows.push_back({abbreviated(it.at("version")), it.at("time"), it.at("cause"),
                    it.at("current") ? "current" : mark});
  }
  print_table(rows);
  return 0;
}

}  // namespace

Command history_command() {
  auto arguments = std::make_shared<HistoryArguments>();
  return Command{"history",
                 "List a topology's last ten versions",
                 {name_option(arguments->name)},
                 [arguments] { return show_history(*arguments); }}
      .with(arguments->daemon.options());
}

}  // namespace bulkhead::cli
