#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "daemon/cli/daemon_options.hpp"
#include "daemon/cli/output.hpp"

namespace bulkhead::cli {
namespace {

struct KillArguments {
  std::string name;
  std::string timeout;
  DaemonOptions daemon;
};

int kill(const KillArguments& arguments) {
  const std::string query =
      arguments.timeout.empty()
          ? ""
          : fmt::format("?timeout={}ms", read_timeout(arguments.timeout).count());
  const nlohmann::json answer =
      arguments.daemon.client().call("DELETE", api::topology_target(arguments.name, query));
  if (arguments.daemon.json) {
    print_json(answer);
  } else {
    print_line(fmt::format("{} is killed; its log stays in {}, and its files in {}", arguments.name,
                           cell(answer.at("logDir")), cell(answer.at("dataDir"))));
  }
  return 0;
}

}  // namespace

Command kill_command() {
  auto arguments = std::make_shared<KillArguments>();
  return Command{
      "kill",
      "Drain a topology, stop it and remove it",
      {name_option(arguments->name),
       {"--timeout", &arguments->timeout, "SECONDS", "It is gone within this time; default 10"}},
      [arguments] { return kill(*arguments); }}
      .with(arguments->daemon.options());
}

}  // namespace bulkhead::cli
