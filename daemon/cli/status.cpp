#include <fmt/core.h>

#include "daemon/cli/fleet.hpp"
#include "daemon/cli/output.hpp"
#include "daemon/supervisor/fault_report.hpp"

namespace bulkhead::cli {
namespace {

using nlohmann::json;

struct StatusArguments {
  std::string name;
  DaemonOptions daemon;
};

std::string metrics_of(const json& owner) {
  std::string text;
  for (const auto& metric : owner.at("metrics").items()) {
    text += fmt::format("{}={} ", metric.key(),
                        metric.value().is_number() ? metric.value().get<double>() : NAN);
  }
  return text;
}

void print_components(const json& components) {
  Table rows{
      {"COMPONENT", "CLASS", "TASKS", "EXECUTED", "EMITTED", "ACKED", "FAILED", "STATE", ""}};
  for (const json& it : components) {
    const bool is_spout = it.at("kind") == "spout";
    rows.push_back({it.at("id"), it.at("className"), cell(it.at("parallelism")),
                    is_spout ? "-" : cell(it.at("executed")), cell(it.at("emitted")),
                    is_spout ? cell(it.at("acked")) : "-", cell(it.at("failed")),
                    it.at("stateKeys") == 0 ? "-"
                                            : fmt::format("{} keys, {}", cell(it.at("stateKeys")),
                                                          byte_count(it.at("stateBytes"))),
                    metrics_of(it)});
  }
  print_line("");
  print_table(rows);
}

void print_watermarks(const json& components) {
  Table rows{{"COMPONENT", "WATERMARK", "", "HELD BACK BY"}};
  for (const json& it : components) {
    const json watermark = it.value("watermark", json());
    if (watermark.is_null()) continue;
    rows.push_back({it.at("id"), cell(watermark.at("time")), cell(watermark.at("state")),
                    cell(watermark.at("heldBy"))});
  }
  if (rows.size() == 1) return;
  print_line("");
  print_table(rows);
}

void print_pipelines(const json& pipelines) {
  Table rows{{"PIPELINE", "ITERATION", "STATUS", "NEXT", ""}};
  for (const json& it : pipelines) {
    rows.push_back({it.at("id"), cell(it.at("iteration")), cell(it.at("status")),
                    cell(it.at("next")), metrics_of(it)});
  }
  print_line("");
  print_table(rows);
  for (const json& it : pipelines) {
    const json backfill = it.value("backfill", json());
    if (backfill.is_null() || (backfill.at("left") == 0 && backfill.at("failed") == 0)) continue;
    const json& waiting = backfill.at("waiting");
    print_line(fmt::format("backfill {} of {}: {} of {} firings left, {} failed{}",
                           cell(backfill.at("id")), cell(it.at("id")), cell(backfill.at("left")),
                           cell(backfill.at("total")), cell(backfill.at("failed")),
                           waiting.is_null() ? "" : "; it waits, since " + cell(waiting)));
  }
}

/// One table for all nodes that have answered.
void print_partitions(const std::vector<Fleet::Answer>& answers, bool are_several) {
  std::multimap<int, std::vector<std::string>> owned;
  int count = 0;
  for (const auto& [host, status] : answers) {
    const json changelog = status.value("changelog", json());
    if (changelog.is_null()) continue;
    count = std::max(count, changelog.at("partitionCount").get<int>());
    for (const json& it : changelog.at("partitions")) {
      const std::int64_t done = it.at("restore").at("done");
      const std::int64_t total = it.at("restore").at("total");
      std::string state = it.at("state");
      if (state == "restoring" && total > 0)
        state += fmt::format(" {}% ({} of {} records)", done * 100 / total, done, total);
      owned.insert(
          {it.at("partition"),
           {cell(it.at("partition")), host, cell(it.at("lag")),
            fmt::format("{} keys, {}", cell(it.at("stateKeys")), byte_count(it.at("stateBytes"))),
            state}});
    }
  }
  for (int partition = 0; are_several && partition < count; ++partition) {
    if (!owned.contains(partition))
      owned.insert(
          {partition, {std::to_string(partition), "-", "-", "-", "on none of these nodes"}});
  }
  if (owned.empty()) return;
  Table rows{{"PARTITION", "NODE", "LAG", "STATE", ""}};
  for (const auto& [partition, row] : owned) rows.push_back(row);
  print_line("");
  print_table(rows);
}

void add_resources(const json& resources, Table& rows) {
  std::string memory = byte_count(resources.at("memoryBytes"));
  if (const json& limit = resources.at("memoryLimit"); !limit.is_null())
    memory += " of " + byte_count(limit);
  std::string cpu = fmt::format("{:.1f} s", resources.at("cpuSeconds").get<double>());
  if (const json& limit = resources.at("cpuLimit"); !limit.is_null()) {
    cpu += fmt::format("; limits.cpu, {:g}, ", limit.get<double>());
    cpu += resources.at("cgroup") ? fmt::format("has held it back for {:.1f} s",
                                                resources.at("throttledSeconds").get<double>())
                                  : "is not enforced without a control group";
  }
  rows.insert(rows.end(), {{"memory", memory}, {"cpu", cpu}});
}

void add_confinement(const json& confinement, Table& rows) {
  rows.push_back({"confinement", cell(confinement.at("summary"))});
  if (!confinement.at("enforced")) return;
  const auto paths = [&](const char* key) {
    return confinement.at(key).empty() ? "nothing" : cell(confinement.at(key));
  };
  rows.push_back({"grants", fmt::format("read {}; write {}{}", paths("read"), paths("write"),
                                        confinement.at("unixSockets") ? "; Unix sockets" : "")});
}

void add_tenant_limits(const json& limits, Table& rows) {
  json parts = json::array();
  if (const json& count = limits.at("topologies"); !count.is_null())
    parts.push_back("topologies " + cell(count));
  if (const json& memory = limits.at("memory"); !memory.is_null())
    parts.push_back("memory " + byte_count(memory));
  if (const json& cpu = limits.at("cpu"); !cpu.is_null()) {
    parts.push_back(
        fmt::format("cpu {:g}{}", cpu.get<double>(),
                    limits.at("cgroup") ? "" : " (not enforced without a control group)"));
  }
  if (const json& disk = limits.at("disk"); !disk.is_null())
    parts.push_back(
        fmt::format("disk {} of {}", byte_count(limits.at("diskUsed")), byte_count(disk)));
  if (!parts.empty()) rows.push_back({"tenant limits", cell(parts)});
}

void add_storage(const json& status, Table& rows) {
  std::string disk;
  for (const char* part : {"state", "logs", "data", "bundles"})
    disk += fmt::format("{}{} {}", disk.empty() ? "" : ", ", part,
                        byte_count(status.at("disk").at(part)));
  rows.insert(rows.end(),
              {{"disk", disk}, {"data", status.at("dataDir")}, {"logs", status.at("logDir")}});
  if (const json& set = status.at("logLevel"); !set.is_null())
    rows.push_back({"log level", cell(set.at("level")) + " until " + cell(set.at("until"))});
  if (status.at("droppedLogLines") != 0)
    rows.push_back({"dropped", cell(status.at("droppedLogLines")) + " log lines"});
}

void print_status(const std::string& lead, const json& status) {
  if (!lead.empty()) print_line("\n" + lead);
  Table rows;
  for (const char* key :
       {"name", "tenant", "state", "reason", "trouble", "version", "restarts", "pid", "worker"}) {
    if (!status.value(key, json()).is_null()) rows.push_back({key, cell(status.at(key))});
  }
  if (status.value("settling", false))
    rows.push_back({"settling", "a failure now undoes the last change"});
  if (status.at("alone")) rows.push_back({"", "not shared any more; the log says why"});
  if (status.at("givenUp") != 0) rows.push_back({"failed records", cell(status.at("givenUp"))});
  if (status.value("deadLetters", 0) != 0)
    rows.push_back({"dead letters", cell(status.at("deadLetters"))});
  if (const json repeats = status.value("repeats", json()); !repeats.is_null())
    rows.push_back({"repeats", cell(repeats)});
  if (const json& last = status.at("checkpoint"); !last.is_null()) {
    rows.push_back(
        {"checkpoint", fmt::format("{} at {}", cell(last.at("id")), cell(last.at("time")))});
  }
  if (const json changelog = status.value("changelog", json()); !changelog.is_null()) {
    rows.push_back({"group", cell(changelog.at("group"))});
    for (const json& topic : changelog.at("topics"))
      rows.push_back({"internal topic", cell(topic)});
  }
  for (const json& it : status.at("setbacks")) {
    rows.push_back({it.at("skip") ? "to skip" : "failing",
                    fmt::format("record {} of {}", cell(it.at("position")), cell(it.at("spout")))});
  }
  if (!status.at("resources").is_null()) add_resources(status.at("resources"), rows);
  if (const json it = status.value("confinement", json()); !it.is_null()) add_confinement(it, rows);
  if (const json it = status.value("tenantLimits", json()); !it.is_null())
    add_tenant_limits(it, rows);
  add_storage(status, rows);
  print_table(rows);
  if (!status.at("components").empty()) print_components(status.at("components"));
  print_watermarks(status.at("components"));
  if (!status.at("pipelines").empty()) print_pipelines(status.at("pipelines"));
  for (const auto& [key, title] : {std::pair("stuck", "now"), std::pair("crash", "last crash")}) {
    if (status.at(key).is_null()) continue;
    const auto report = protocol::read_json<supervisor::FaultReport>(
        status.at(key), protocol::MissingMembers::defaulted);
    print_line(fmt::format("\n{}: {}{}", title, report.text(), report.last_words()));
  }
}

int show_status(const StatusArguments& arguments) {
  const std::string target = api::topology_target(arguments.name, "?disk=true");
  Fleet fleet(arguments.daemon);
  const auto ask = [&](const api::Client& node) {
    // Measuring its files may take a sound node a while, so a frozen one is told by a quick
    // request.
    if (fleet.is_several()) std::ignore = node.get("/healthz", quick_patience);
    return node.get(target);
  };
  const std::vector<Fleet::Answer> answers = fleet.gather(ask);
  fleet.report(answers, print_status);
  if (!arguments.daemon.json) print_partitions(answers, fleet.is_several());
  fleet.require_all();
  return 0;
}

}  // namespace

Command status_command() {
  auto arguments = std::make_shared<StatusArguments>();
  return Command{"status",
                 "Show a topology's state, counts and last crash",
                 {name_option(arguments->name)},
                 [arguments] { return show_status(*arguments); }}
      .with(arguments->daemon.options());
}

}  // namespace bulkhead::cli
