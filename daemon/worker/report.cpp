#include "daemon/worker/report.hpp"

#include <boost/describe/operators.hpp>

#include "wrappers/host/component.hpp"
#include "wrappers/host/json_values.hpp"

// NOLINTBEGIN(misc-unused-using-decls): the comparisons of containers find them
namespace bulkhead::protocol {
using boost::describe::operators::operator==;
namespace event {
using boost::describe::operators::operator==;
}
}  // namespace bulkhead::protocol
// NOLINTEND(misc-unused-using-decls)

namespace bulkhead::worker {

using nlohmann::json;

namespace {

double seconds(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

protocol::WatermarkStatus status_of(const engine::Watermark& watermark) {
  protocol::WatermarkStatus status{.state = std::string(to_string(watermark.status))};
  if (watermark.time != BH_NO_TIME) {
    status.milliseconds = watermark.time;
    status.time = engine::format_event_time(watermark.time);
  }
  if (watermark.counts() && watermark.holder != nullptr) status.held_by = *watermark.holder;
  return status;
}

protocol::ComponentCounts counts_of(const config::Graph::Vertex& vertex,
                                    const engine::Statistics& counted) {
  protocol::ComponentCounts counts;
  counts.id = vertex.component.id.text;
  counts.kind = to_string(vertex.component.role);
  counts.class_name = vertex.type.name;
  counts.namespace_ = vertex.type.linker_namespace;
  counts.parallelism = vertex.component.parallelism;
  counts.executed = counted.executed;
  counts.emitted = counted.emitted;
  counts.acked = counted.acked;
  counts.failed = counted.failed;
  counts.state_keys = counted.state_keys;
  counts.state_bytes = counted.state_bytes;
  counts.pending = counted.pending;
  counts.queued_bytes = counted.queued_bytes;
  counts.queue_capacity = counted.queue_capacity;
  counts.busy_seconds = seconds(counted.busy_nanoseconds);
  counts.latency.samples = {counted.timings.samples.begin(), counted.timings.samples.end()};
  counts.latency.seconds = seconds(counted.timings.sampled_nanoseconds);
  counts.metrics = {counted.metrics.values.begin(), counted.metrics.values.end()};
  counts.gauges = {counted.metrics.gauges.begin(), counted.metrics.gauges.end()};
  if (counted.watermark) counts.watermark = status_of(*counted.watermark);
  return counts;
}

std::vector<protocol::TaskCounts> counts_of(const std::vector<engine::Statistics>& tasks) {
  std::vector<protocol::TaskCounts> all;
  all.reserve(tasks.size());
  for (const engine::Statistics& task : tasks) {
    all.push_back({task.executed, task.emitted, task.state_keys, task.state_bytes,
                   seconds(task.busy_nanoseconds)});
  }
  return all;
}

protocol::PartitionStatus status_of(const changelog::GroupMember::PartitionReport& partition) {
  const changelog::Partition::Status& own = partition.status;
  protocol::PartitionStatus status{partition.number,
                                   own.is_restoring ? "restoring" : "running",
                                   partition.lag,
                                   {own.restore.done, own.restore.total}};
  for (const engine::Statistics& counted : own.statistics) {
    status.state_keys += counted.state_keys;
    status.state_bytes += counted.state_bytes;
  }
  return status;
}

protocol::event::End end_of(const engine::Outcome& outcome) {
  using protocol::event::End;
  switch (outcome.end) {
    case engine::Outcome::End::finished:
      return End::finished;
    case engine::Outcome::End::stopped:
      return End::stopped;
    case engine::Outcome::End::rewound:
      return End::rewound;
    case engine::Outcome::End::outage:
      return End::outage;
    case engine::Outcome::End::refused:
      return End::refused;
    case engine::Outcome::End::failed:
      break;
  }
  return End::failed;
}

}  // namespace

protocol::event::Counts describe(const config::Graph& graph, const engine::Engine& engine) {
  const engine::CheckpointSummary last = engine.checkpoint();
  protocol::event::Counts counts{.trouble = engine.trouble(), .given_up = engine.given_up()};
  for (std::size_t i = 0; const engine::Statistics& counted : engine.statistics()) {
    const config::Graph::Vertex& vertex = graph.vertices[i];
    counts.components.push_back(counts_of(vertex, counted));
    if (vertex.component.parallelism > 1)
      counts.components.back().tasks = counts_of(engine.task_statistics(i));
    ++i;
    if (counted.trouble.empty()) continue;
    engine::append_trouble(counts.trouble, vertex.component.label() + ": " + counted.trouble);
  }
  if (last.id > 0) {
    const config::WallTime time{std::chrono::milliseconds(last.time)};
    counts.checkpoint = {last.id, config::format_time(time), last.bytes,
                         config::in_seconds(last.pause)};
  }
  return counts;
}

protocol::event::Counts describe(const changelog::GroupMember::Report& report) {
  const config::PartitionPlan& plan = report.plan;
  protocol::event::Counts counts{.trouble = report.trouble, .given_up = report.given_up};
  protocol::ChangelogStatus changelog{plan.group, {plan.changelog_topic}, report.partition_count};
  for (const auto& stream : plan.repartitions) changelog.topics.push_back(stream.topic);
  changelog.topics.push_back(plan.dead_letter_topic);
  std::vector<engine::Statistics> totals = report.departed;
  for (const auto& partition : report.partitions) {
    changelog.partitions.push_back(status_of(partition));
    for (std::size_t i = 0; i < partition.status.statistics.size(); ++i)
      totals[i].add(partition.status.statistics[i]);
    if (partition.status.trouble.empty()) continue;
    engine::append_trouble(counts.trouble, "partition " + std::to_string(partition.number) + ": " +
                                               partition.status.trouble);
  }
  counts.changelog = std::move(changelog);
  for (std::size_t i = 0; i < totals.size(); ++i) {
    const config::Graph::Vertex& vertex = plan.graph.vertices[i];
    if (!totals[i].trouble.empty())
      engine::append_trouble(counts.trouble, vertex.component.label() + ": " + totals[i].trouble);
    if (!plan.origins[i]) continue;
    counts.components.push_back(counts_of(vertex, totals[i]));
    counts.components.back().parallelism = report.partitions.size();
  }
  return counts;
}

bool has_news(protocol::event::Counts sent, const protocol::event::Counts& now) {
  for (std::size_t i = 0; i < std::min(sent.components.size(), now.components.size()); ++i)
    sent.components[i].latency = now.components[i].latency;
  return !(sent == now);
}

protocol::event::Tapped describe(const bh_stream& stream, engine::Values values) {
  constexpr std::size_t largest_value = 4 << 10;
  protocol::event::Tapped tuple;
  tuple.stream = host::view(stream.name);
  for (std::size_t i = 0; i < values.size(); ++i) {
    tuple.fields.emplace_back(host::view(stream.fields[i]));
    const std::size_t size = engine::flat_size(values.subspan(i, 1)) - sizeof(bh_value);
    tuple.values.push_back(size > largest_value ? json{{"$omitted", size}}
                                                : host::value_to_json(values[i]));
  }
  return tuple;
}

protocol::event::Ended describe(const engine::Outcome& outcome) {
  protocol::event::Ended ended;
  ended.end = end_of(outcome);
  ended.problem = outcome.refusal;
  ended.problem.text = outcome.reason;
  ended.given_up = outcome.given_up;
  ended.poison_records = describe(outcome.poison_records);
  return ended;
}

std::vector<protocol::PoisonRecord> describe(
    const std::vector<engine::PoisonRecord>& poison_records) {
  std::vector<protocol::PoisonRecord> all;
  for (const auto& [spout, position, tries, skip, reason, task, since] : poison_records) {
    const std::int64_t index = task ? *task : protocol::PoisonRecord::any_task;
    all.push_back({spout, position, tries, skip, reason, index, since});
  }
  return all;
}

}  // namespace bulkhead::worker
