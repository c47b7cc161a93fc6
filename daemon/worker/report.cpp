#include "daemon/worker/report.hpp"

#include "daemon/protocol/messages.hpp"
#include "wrappers/host/component.hpp"
#include "wrappers/host/json_values.hpp"

namespace bulkhead::worker {

using nlohmann::json;

namespace {

double seconds(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

}  // namespace

json describe(const config::Graph& graph, const engine::Engine& engine) {
  const engine::CheckpointSummary last = engine.checkpoint();
  std::string trouble = engine.trouble();
  json components = json::array();
  for (std::size_t i = 0; const engine::Statistics& counted : engine.statistics()) {
    const auto& [component, type] = graph.vertices[i++];
    components.push_back({{"id", component.id.text},
                          {"kind", to_string(component.role)},
                          {"className", type.name},
                          {"namespace", type.linker_namespace},
                          {"parallelism", component.parallelism},
                          {"executed", counted.executed},
                          {"emitted", counted.emitted},
                          {"acked", counted.acked},
                          {"failed", counted.failed},
                          {"stateKeys", counted.state_keys},
                          {"stateBytes", counted.state_bytes},
                          {"pending", counted.pending},
                          {"queuedBytes", counted.queued_bytes},
                          {"queueCapacity", counted.queue_capacity},
                          {"busySeconds", seconds(counted.busy_nanoseconds)},
                          {"latency",
                           {{"samples", counted.timings.samples},
                            {"seconds", seconds(counted.timings.sampled_nanoseconds)}}},
                          {"metrics", counted.metrics.values},
                          {"gauges", counted.metrics.gauges}});
    if (counted.trouble.empty()) continue;
    engine::append_trouble(trouble, component.label() + ": " + counted.trouble);
  }
  json checkpoint;
  if (last.id > 0) {
    checkpoint = {
        {"id", last.id},
        {"time", config::format_time(config::WallTime(std::chrono::milliseconds(last.time)))},
        {"bytes", last.bytes},
        {"pauseSeconds", config::in_seconds(last.pause)}};
  }
  return {{"components", components},
          {"checkpoint", checkpoint},
          {"trouble", trouble},
          {"given_up", engine.given_up()}};
}

json describe(const bh_stream& stream, engine::Values values) {
  constexpr std::size_t largest_value = 4 << 10;
  json fields = json::array();
  json shown = json::array();
  for (std::size_t i = 0; i < values.size(); ++i) {
    fields.push_back(host::view(stream.fields[i]));
    const std::size_t size = engine::flat_size(values.subspan(i, 1)) - sizeof(bh_value);
    shown.push_back(size > largest_value ? json{{"$omitted", size}}
                                         : host::value_to_json(values[i]));
  }
  return {{"stream", host::view(stream.name)}, {"fields", fields}, {"values", shown}};
}

json describe(const engine::Outcome& outcome) {
  constexpr std::array ends{"finished", "stopped", "failed", "refused", "rewound", "outage"};
  return {{"end", ends.at(static_cast<std::size_t>(outcome.end))},
          {"reason", outcome.reason},
          {"given_up", outcome.given_up},
          {"setbacks", describe(outcome.setbacks)}};
}

json describe(const std::vector<engine::Setback>& setbacks) {
  json all = json::array();
  for (const auto& [spout, position, tries, skip, reason, task, since] : setbacks) {
    const std::int64_t index = task ? *task : protocol::Setback::any_task;
    all.push_back(protocol::Setback{spout, position, tries, skip, reason, index, since});
  }
  return all;
}

}  // namespace bulkhead::worker
