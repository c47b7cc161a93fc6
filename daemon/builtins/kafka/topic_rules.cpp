#include "topic_rules.hpp"

namespace bulkhead::builtins::kafka {

TopicRules TopicRules::of(const Client& client, const std::string& topic) {
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
  const Queue answers(rd_kafka_queue_new(client.handle()));
  rd_kafka_ConfigResource_t* wanted = resource.get();
  rd_kafka_DescribeConfigs(client.handle(), &wanted, 1, nullptr, answers.get());
  const Event answer(rd_kafka_queue_poll(answers.get(), request_timeout_ms));
  TopicRules rules;
  if (!answer || rd_kafka_event_error(answer.get()) != no_error) return rules;
  std::size_t count = 0;
  const auto* described = rd_kafka_DescribeConfigs_result_resources(
      rd_kafka_event_DescribeConfigs_result(answer.get()), &count);
  if (count == 0) return rules;
  const auto* entries = rd_kafka_ConfigResource_configs(described[0], &count);
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    const std::string_view name = rd_kafka_ConfigEntry_name(entry);
    const char* value = rd_kafka_ConfigEntry_value(entry);
    if (value == nullptr) continue;
    if (name == "cleanup.policy")
      rules.needs_key = std::string_view(value).find("compact") != std::string_view::npos;
    if (name == "max.message.bytes") rules.most_bytes = std::stoull(value);
  }
  return rules;
}

}  // namespace bulkhead::builtins::kafka
