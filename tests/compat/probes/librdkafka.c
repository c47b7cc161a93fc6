// librdkafka: produces to its mock broker
// conda: librdkafka
// flags: -lrdkafka
// answer: 1

#include <librdkafka/rdkafka.h>

#include "probe.h"

const char* probe(void) {
  rd_kafka_conf_t* settings = rd_kafka_conf_new();
  rd_kafka_conf_set(settings, "test.mock.num.brokers", "1", NULL, 0);
  rd_kafka_t* producer = rd_kafka_new(RD_KAFKA_PRODUCER, settings, NULL, 0);
  rd_kafka_producev(producer, RD_KAFKA_V_TOPIC("t"), RD_KAFKA_V_PARTITION(0),
                    RD_KAFKA_V_VALUE(TEXT, sizeof TEXT), RD_KAFKA_V_END);
  REQUIRE(rd_kafka_flush(producer, 30000) == 0);
  int64_t low, high;
  REQUIRE(rd_kafka_query_watermark_offsets(producer, "t", 0, &low, &high, 30000) == 0);
  rd_kafka_destroy(producer);
  return answer("%ld", high);
}
