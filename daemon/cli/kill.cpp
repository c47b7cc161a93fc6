#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "daemon/cli/change_options.hpp"
#include "daemon/cli/fleet.hpp"
#include "daemon/cli/output.hpp"

namespace bulkhead::cli {
namespace {

struct KillArguments {
  std::string name;
  std::string timeout;
  bool keep_state = false;
  bool purge = false;
  DaemonOptions daemon;
};

int kill(const KillArguments& arguments) {
  if (arguments.keep_state && arguments.purge)
    throw std::invalid_argument("--purge cannot go with --keep-state");
  std::string query = fmt::format("?keepState={}&purge={}", arguments.keep_state, arguments.purge);
  if (!arguments.timeout.empty())
    query += fmt::format("&timeout={}ms", read_timeout(arguments.timeout).count());
  const std::string target = api::topology_target(arguments.name, query);
  Fleet fleet(arguments.daemon);
  auto answers = fleet.gather([&](const api::Client& node) {
    try {
      return node.call("DELETE", target);
    } catch (const api::NotFound&) {
      // So a kill that reached only some nodes can be given again.
      if (!fleet.is_several()) throw;
      return nlohmann::json();
    }
  });
  std::erase_if(answers, [](const Fleet::Answer& answer) { return answer.body.is_null(); });
  fleet.report(answers, [&](const std::string& lead, const nlohmann::json& answer) {
    const std::string files =
        arguments.purge ? "its log and files are deleted"
                        : fmt::format("its log stays in {}, and its files in {}",
                                      cell(answer.at("logDir")), cell(answer.at("dataDir")));
    print_line(fmt::format("{}{} is killed; {}{}", lead, arguments.name,
                           !answer.at("stateDir").is_null()
                               ? "its state is kept for the next submit of that name; "
                               : "",
                           files) +
               format_set_aside(answer));
    if (const auto unwritten = answer.value("unwrittenBytes", std::uint64_t{0}); unwritten > 0) {
      print_line(fmt::format(
          "  that state holds {} bytes of rows that a sink has not written{}", unwritten,
          arguments.purge ? "" : "; the next submit writes them, unless it has --fresh"));
    }
    if (const auto entry = answer.value("setAsideByChange", nlohmann::json()); !entry.is_null()) {
      print_line(
          fmt::format("  its last change had not settled; `bulkhead trash restore {} --id {}` "
                      "brings back the state from before that",
                      arguments.name, cell(entry.at("id"))));
    }
    if (const auto repeats = answer.value("repeats", nlohmann::json()); !repeats.is_null())
      print_line(fmt::format("{}warning: {}", lead, cell(repeats)));
  });
  fleet.require_all();
  if (answers.empty())
    throw std::runtime_error(fmt::format("no node has a topology \"{}\"", arguments.name));
  return 0;
}

}  // namespace

Command kill_command() {
  auto arguments = std::make_shared<KillArguments>();
  return Command{
      "kill",
      "Drain a topology, stop it, and put its state in the trash, unless that has unwritten rows",
      {name_option(arguments->name),
       {"--timeout", &arguments->timeout, "SECONDS",
        "The longest time to drain and stop the topology (default: 10)"},
       {"--keep-state", &arguments->keep_state, "",
        "Keep the state, so that the next submit of this name resumes from it"},
       {"--purge", &arguments->purge, "", "Also delete the topology's log and data folder"}},
      [arguments] { return kill(*arguments); }}
      .with(arguments->daemon.options());
}

}  // namespace bulkhead::cli
