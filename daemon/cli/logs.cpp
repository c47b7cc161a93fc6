#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "config/node_json.hpp"
#include "daemon/cli/daemon_options.hpp"
#include "daemon/logs/entry.hpp"

namespace bulkhead::cli {
namespace {

struct LogsArguments {
  std::string name;
  bool follow = false;
  std::string tail;
  DaemonOptions daemon;
};

void print_as_json(std::string_view line) {
  const auto parsed = logs::parse(line).value_or(logs::ParsedLine{"", {"warn", std::string(line)}});
  const std::string& source = parsed.entry.source;
  nlohmann::json object{{"time", parsed.time},
                        {"level", parsed.entry.level},
                        {"source", source},
                        {"text", parsed.entry.text}};
  if (const std::size_t colon = source.find(':'); colon != std::string::npos) {
    object.update(
        {{"component", source.substr(0, colon)}, {"task", std::atoi(&source[colon + 1])}});
  }
  fmt::print("{}\n", config::dump_json(object));
}

int show_logs(const LogsArguments& arguments) {
  std::string query = fmt::format("/logs?follow={}", arguments.follow);
  if (!arguments.tail.empty()) query += "&tail=" + checked_count("--tail", arguments.tail);
  std::string unprinted;
  arguments.daemon.client().download(
      api::topology_target(arguments.name, query), [&](std::string_view piece) {
        std::string_view rest = unprinted.append(piece);
        for (auto end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
          if (arguments.daemon.json) {
            print_as_json(rest.substr(0, end));
          } else {
            fmt::print("{}\n", rest.substr(0, end));
          }
          rest.remove_prefix(end + 1);
        }
        unprinted.erase(0, unprinted.size() - rest.size());
        std::fflush(stdout);
      });
  return 0;
}

}  // namespace

Command logs_command() {
  auto arguments = std::make_shared<LogsArguments>();
  return Command{"logs",
                 "Print a topology's log",
                 {name_option(arguments->name),
                  {"-f,--follow", &arguments->follow, "",
                   "Keep printing until it has finished, failed or been killed"},
                  {"--tail", &arguments->tail, "N", "Start with the last N lines"}},
                 [arguments] { return show_logs(*arguments); }}
      .with(arguments->daemon.options());
}

}  // namespace bulkhead::cli
