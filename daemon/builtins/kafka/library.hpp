// RAII wrappers for librdkafka's objects, and the types that all the Kafka built-ins use.
#pragma once

#include <librdkafka/rdkafka.h>

#include <bulkhead/bulkhead.hpp>
#include <span>

namespace bulkhead::builtins::kafka {

template <auto destroy>
struct Destroy {
  template <class Object>
  void operator()(Object* object) const {
    destroy(object);
  }
};
template <class Object, auto destroy>
using Owned = std::unique_ptr<Object, Destroy<destroy>>;

using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using Fault = Owned<rd_kafka_error_t, rd_kafka_error_destroy>;
using Message = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;
using Metadata = Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy>;
using Partitions = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;
using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using Topic = Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>;

using Clock = std::chrono::steady_clock;
using ErrorCode = rd_kafka_resp_err_t;
constexpr ErrorCode no_error = RD_KAFKA_RESP_ERR_NO_ERROR;
/// For one request to the cluster.
constexpr int request_timeout_ms = 2000;

/// A key, a value or a header's value, which may be null.
using Text = std::optional<std::string_view>;
/// A topic and one of its partitions.
using Partition = std::pair<std::string, std::int32_t>;

inline Text text_at(const void* data, std::size_t size) {
  return data == nullptr ? Text() : Text({static_cast<const char*>(data), size});
}

inline std::span<rd_kafka_topic_partition_t> items(const rd_kafka_topic_partition_list_t* list) {
  return {list->elems, static_cast<std::size_t>(list->cnt)};
}

inline Partition partition_of(const rd_kafka_topic_partition_t& item) {
  return {item.topic, item.partition};
}

/// As of the last fetch, so it makes no request. It is past open transactions, and negative if it
/// is not known.
inline std::int64_t high_watermark(rd_kafka_t* consumer, const Partition& partition) {
  std::int64_t low = -1;
  std::int64_t high = -1;
  rd_kafka_get_watermark_offsets(consumer, partition.first.c_str(), partition.second, &low, &high);
  return high;
}

inline std::string name_of(const Partition& partition) {
  return partition.first + '/' + std::to_string(partition.second);
}

inline Partitions no_partitions() { return Partitions(rd_kafka_topic_partition_list_new(0)); }

inline rd_kafka_topic_partition_t& add(const Partitions& list, const Partition& partition) {
  return *rd_kafka_topic_partition_list_add(list.get(), partition.first.c_str(), partition.second);
}

/// The last header of one name wins.
inline std::map<std::string_view, Text> headers_of(const rd_kafka_message_t* message) {
  std::map<std::string_view, Text> all;
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return all;
  const char* name = nullptr;
  const void* value = nullptr;
  for (std::size_t i = 0, size = 0;
       rd_kafka_header_get_all(headers, i, &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR; ++i)
    all[name] = text_at(value, size);
  return all;
}

/// Empty while the consumer is in no group.
inline std::string member_id(rd_kafka_t* consumer) {
  char* id = rd_kafka_memberid(consumer);
  if (id == nullptr) return {};
  std::string copy = id;
  rd_kafka_mem_free(consumer, id);
  return copy;
}

/// Through a queue, since a plain close has no timeout.
inline void leave_group(rd_kafka_t* consumer, Clock::duration timeout) {
  const Queue events(rd_kafka_queue_new(consumer));
  const Fault fault(rd_kafka_consumer_close_queue(consumer, events.get()));
  const auto deadline = Clock::now() + timeout;
  while (!fault && rd_kafka_consumer_closed(consumer) == 0 && Clock::now() < deadline)
    rd_kafka_queue_poll_callback(events.get(), 10);
}

/// FNV-1a. Checkpoints and Kafka store its results, so it must not change.
inline std::uint64_t stable_hash(std::string_view bytes) {
  std::uint64_t hash = 14695981039346656037U;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 1099511628211U;
  return hash;
}

}  // namespace bulkhead::builtins::kafka
