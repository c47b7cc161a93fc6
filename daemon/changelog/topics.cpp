#include "daemon/changelog/topics.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/engine/control/outcome.hpp"

namespace bulkhead::changelog {
namespace {

/// Room for the largest entry.
constexpr std::int64_t internal_record_bytes = 8 << 20;
/// Only a closed segment is compacted or deleted.
constexpr std::int64_t internal_segment_bytes = 64 << 20;
constexpr std::chrono::milliseconds longest_open_segment = std::chrono::hours(1);
constexpr std::chrono::milliseconds default_tombstone_retention = std::chrono::days(1);

const Properties changelog_rules{{"cleanup.policy", "compact"}};
const Properties repartition_rules{
    {"cleanup.policy", "delete"}, {"retention.bytes", "-1"}, {"retention.ms", "-1"}};

class TopicSetup {
 public:
  TopicSetup(Cluster& cluster, const config::PartitionPlan& plan)
      : cluster_(cluster), plan_(plan) {}

  Topics run() {
    for (const auto& source : plan_.sources) {
      for (const std::string& topic : source.topics) topics_.source_sizes[topic] = size_of(topic);
    }
    for (const auto& sink : plan_.sinks) read_sink(sink.topic);
    if (!cluster_.partition_count(plan_.changelog_topic)) create_changelog();
    topics_.partition_count = size_of(plan_.changelog_topic);
    const Properties settings = check(plan_.changelog_topic, changelog_rules);
    topics_.tombstone_retention =
        std::chrono::milliseconds(std::stoll(settings.at("delete.retention.ms")));
    for (const auto& repartition : plan_.repartitions) prepare_repartition(repartition);
    prepare_dead_letters();
    return topics_;
  }

 private:
  std::int32_t size_of(const std::string& topic) {
    const std::int32_t count = cluster_.partition_count(topic).value_or(0);
    if (count == 0) throw Unanswered(fmt::format("waiting for topic \"{}\" to exist", topic));
    return count;
  }

  bool has_records(const std::string& topic) {
    std::vector<TopicPartition> all;
    for (std::int32_t i = cluster_.partition_count(topic).value_or(0); i-- > 0;)
      all.push_back({topic, i});
    return std::ranges::any_of(cluster_.offsets_at(all, Cluster::end),
                               [](const auto& end) { return end.second > 0; });
  }

  void read_sink(const std::string& topic) {
    if (!cluster_.partition_count(topic)) cluster_.ask_as_producer(topic);
    size_of(topic);
    Properties settings = cluster_.settings_of(topic);
    Topics::SinkRules& rules = topics_.sink_rules[topic];
    rules.needs_key = settings["cleanup.policy"].find("compact") != std::string::npos;
    if (const std::string& most = settings["max.message.bytes"]; !most.empty())
      rules.most_bytes = std::stoull(most);
    if (settings["message.timestamp.type"] != "CreateTime") return;
    if (const std::string& most = settings["message.timestamp.before.max.ms"]; !most.empty())
      rules.most_before = std::stoll(most);
    if (const std::string& most = settings["message.timestamp.after.max.ms"]; !most.empty())
      rules.most_after = std::stoll(most);
  }

  void create(const std::string& topic, std::int32_t partitions, Properties settings) {
    settings["max.message.bytes"] = std::to_string(internal_record_bytes);
    settings["segment.bytes"] = std::to_string(internal_segment_bytes);
    settings["segment.ms"] = std::to_string(longest_open_segment.count());
    cluster_.create_topic(topic, partitions, settings);
  }

  void create_changelog() {
    for (const auto& repartition : plan_.repartitions) {
      // Another node may have created both meanwhile.
      if (!has_records(repartition.topic) || cluster_.partition_count(plan_.changelog_topic))
        continue;
      refuse(fmt::format(
          "the state is lost, since topic \"{}\" is missing although \"{}\" has been used; {}",
          plan_.changelog_topic, repartition.topic, how_to_start_anew));
    }
    std::int32_t partitions = 1;
    for (const auto& [topic, size] : topics_.source_sizes) partitions = std::max(partitions, size);
    Properties settings = changelog_rules;
    settings["delete.retention.ms"] = std::to_string(default_tombstone_retention.count());
    create(plan_.changelog_topic, partitions, settings);
  }

  void prepare_repartition(const config::PartitionPlan::Repartition& repartition) {
    const std::string& topic = repartition.topic;
    if (!cluster_.partition_count(topic)) {
      if (has_records(plan_.changelog_topic) && !cluster_.partition_count(topic)) {
        refuse(
            fmt::format("topic \"{}\" is missing, so either it has been deleted or the stream {} "
                        "is new to the changelog; {}",
                        topic, repartition.shape, how_to_start_anew));
      }
      create(topic, topics_.partition_count, repartition_rules);
    }
    if (const std::int32_t count = size_of(topic); count != topics_.partition_count) {
      refuse(fmt::format(
          "topic \"{}\" has {} partitions and \"{}\" has {}, so keys would not find "
          "their state; {}",
          topic, count, plan_.changelog_topic, topics_.partition_count, how_to_start_anew));
    }
    check(topic, repartition_rules);
  }

  /// Whoever reads the dead letters decides how long they stay.
  void prepare_dead_letters() {
    const std::string& topic = plan_.dead_letter_topic;
    if (!cluster_.partition_count(topic)) create(topic, 1, repartition_rules);
    size_of(topic);
    check(topic, {{"cleanup.policy", "delete"}});
  }

  Properties check(const std::string& topic, const Properties& rules) {
    Properties settings = cluster_.settings_of(topic);
    if (settings.empty())
      refuse(fmt::format("the account may not read the settings of topic \"{}\"", topic));
    for (const auto& [name, value] : rules) {
      if (settings[name] == value) continue;
      refuse(fmt::format("topic \"{}\" has {}={}, which can lose its records; set it to {}", topic,
                         name, settings[name], value));
    }
    if (std::stoll(settings.at("max.message.bytes")) < internal_record_bytes) {
      refuse(
          fmt::format("topic \"{}\" has max.message.bytes={}, which is too little for a large "
                      "entry; set it to {}",
                      topic, settings["max.message.bytes"], internal_record_bytes));
    }
    return settings;
  }

  Cluster& cluster_;
  const config::PartitionPlan& plan_;
  Topics topics_;
};

}  // namespace

void refuse(std::string why) { throw engine::StateRefused({.text = std::move(why)}); }

Topics Topics::prepare(Cluster& cluster, const config::PartitionPlan& plan) {
  return TopicSetup(cluster, plan).run();
}

std::vector<TopicPartition> Topics::share_of(const std::string& source,
                                             std::int32_t partition) const {
  std::vector<TopicPartition> share;
  for (std::int32_t i = partition; i < source_sizes.at(source); i += partition_count)
    share.push_back({source, i});
  return share;
}

std::size_t Topics::batch_bytes() const {
  std::size_t bytes = 256 << 10;
  for (const auto& [topic, rules] : sink_rules) bytes = std::min(bytes, rules.most_bytes / 2);
  return bytes;
}

}  // namespace bulkhead::changelog
