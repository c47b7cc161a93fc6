#include <librdkafka/rdkafka.h>

#include "exercise.hpp"

/// Produces to the library's own mock broker, which listens on loopback.
std::string work_with_library() {
  std::array<char, 256> error{};
  int delivered = 0;
  rd_kafka_conf_t* settings = rd_kafka_conf_new();
  rd_kafka_conf_set(settings, "test.mock.num.brokers", "1", error.data(), error.size());
  rd_kafka_conf_set(settings, "log_level", "2", error.data(), error.size());
  rd_kafka_conf_set_opaque(settings, &delivered);
  rd_kafka_conf_set_dr_msg_cb(
      settings, [](rd_kafka_t*, const rd_kafka_message_t* message, void* count) {
        *static_cast<int*>(count) += message->err == RD_KAFKA_RESP_ERR_NO_ERROR ? 1 : 0;
      });
  const std::unique_ptr<rd_kafka_t, void (*)(rd_kafka_t*)> producer(
      rd_kafka_new(RD_KAFKA_PRODUCER, settings, error.data(), error.size()), rd_kafka_destroy);
  EXPECT(producer != nullptr);
  rd_kafka_topic_t* topic = rd_kafka_topic_new(producer.get(), "readings", nullptr);
  for (int i = 0; i < 10; ++i)
    rd_kafka_produce(topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, &i, sizeof i, nullptr, 0,
                     nullptr);
  rd_kafka_flush(producer.get(), 60'000);
  rd_kafka_topic_destroy(topic);
  EXPECT(delivered == 10);
  return rd_kafka_version_str();
}
