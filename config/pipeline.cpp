#include "config/pipeline.hpp"

#include <fmt/core.h>

namespace bulkhead::config {
namespace {

std::optional<Cron> read_cron(Mapping& keys) {
  const auto text = keys.word("cron");
  const auto zone_name = keys.word("timezone");
  const auto zone = zone_name ? find_time_zone(zone_name->text) : cctz::utc_time_zone();
  if (zone_name && !zone) {
    keys.error(zone_name->where, fmt::format("there is no time zone \"{}\"", zone_name->text),
               "use a name of the tz database, such as Europe/Berlin");
  } else if (zone_name && !text) {
    keys.error(zone_name->where, "timezone needs cron");
  }
  if (!text) return std::nullopt;
  try {
    return Cron(text->text, zone.value_or(cctz::utc_time_zone()));
  } catch (const std::runtime_error& error) {
    keys.error(text->where, fmt::format("cron: {}", error.what()));
    return std::nullopt;
  }
}

}  // namespace

Task read_task(const Node& node, Diagnostics& faults) {
  Mapping keys(&node, "task", faults);
  Task task;
  task.role = Role::task;
  read_id(keys, task);
  const std::size_t faults_before = faults.count();
  task.exec = static_cast<Exec>(keys.choice("exec", {"class", "fork", "join", "command"}));
  const bool exec_is_known = faults.count() == faults_before;
  if (node.find("exec") == nullptr && node.find("command") != nullptr) task.exec = Exec::command;

  if (task.exec == Exec::by_class) {
    read_class(keys, task);
    task.config = keys.mapping("config").node();
    if (!exec_is_known) task.class_name = {};
  } else {
    keys.refuse({"className", "namespace", "config"}, "is for a task that has a class");
  }
  if (task.exec == Exec::command || !exec_is_known) {
    task.command = read_command(keys, keys.find("command"));
    if (task.command.arguments.empty() && exec_is_known)
      keys.error(node.where, "command is missing");
  } else {
    keys.refuse({"command", "env"}, "needs exec: command");
  }
  task.next = keys.words("next");
  task.retries = keys.count("retries", 0, 1'000'000, 0);
  task.retry_delay = keys.duration("retryDelay", task.retry_delay);
  task.timeout = keys.duration("timeout", {});
  task.critical = keys.choice("criticality", {"high", "low"}) == 0;
  keys.refuse_unknown();
  return task;
}

Pipeline read_pipeline(const Node& node, Diagnostics& faults) {
  Mapping keys(&node, "pipeline", faults);
  Pipeline pipeline;
  pipeline.role = Role::pipeline;
  read_id(keys, pipeline);
  read_class(keys, pipeline);
  pipeline.class_is_optional = node.find("className") == nullptr;
  pipeline.config = keys.mapping("config").node();
  pipeline.init = keys.required_word("init");
  pipeline.interval = keys.duration("interval", {});
  pipeline.cron = read_cron(keys);
  if (pipeline.cron && pipeline.interval.count() > 0) {
    keys.error(node.find("cron")->where, "it has both interval and cron", "keep one of them");
  }
  pipeline.lookback = keys.count("lookback", 0, 1'000, 0);
  pipeline.threads = keys.count("threads", pipeline.threads, 1'024);
  pipeline.history = std::max<std::uint32_t>(keys.count("history", pipeline.history, 100'000),
                                             pipeline.lookback + 1);
  keys.refuse_unknown();
  return pipeline;
}

}  // namespace bulkhead::config
