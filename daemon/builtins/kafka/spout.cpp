// The spout `kafka`.
#include <set>

#include "consumer.hpp"

namespace bulkhead::builtins::kafka {

class Source : public Spout {
 public:
  void open(Context& context) override {
    context_ = &context;
    if (context.task_count() > 1 &&
        context.config().get<std::string>("topology.guarantee") == "exactly-once")
      throw Error(
          "exactly-once needs parallelism: 1 here, since Kafka may give a partition to another "
          "task than the one that has its offset");
    context.declare_rewinding();
    retries_ = Retries::enable(context, context.config().get_or("tries", 0U));
    largest_ = context.config().get<std::size_t>("topology.limit.tuple-bytes");
    stored_ = context.table<Key, Stored>("offsets", {.disposable = true});
    stored_.for_each([&](const Key& key, const Stored& place) {
      saved_[{std::get<0>(key), std::get<1>(key)}] = {std::get<0>(place), std::get<1>(place)};
    });
    consumer_ = std::make_unique<Consumer>(context, saved_);
  }

  void close() override { consumer_.reset(); }

  Poll next_tuple(SpoutCollector& out) override {
    const auto [owned, era] = consumer_->take();
    if (!owned) return Poll::idle;
    const rd_kafka_message_t* message = owned.get();
    const Position position{remember(message, era), static_cast<std::uint64_t>(message->offset)};
    if (message->len + message->key_len <= largest_) {
      with_fields(message, [&](const auto&... fields) {
        out.emit_tracked_at(position, last_id_, fields...);
      });
      return Poll::more;
    }
    const std::string reason = "it is over the limit tuple-bytes=" + std::to_string(largest_);
    with_fields(message, [&](const auto&... fields) {
      retries_.dead_letter(position, last_id_, reason, fields...);
    });
    return Poll::more;
  }

  void ack(std::uint64_t id) override {
    const Record record = records_.extract(id).mapped();
    record.log->open.erase(record.log->open.find(record.offset));
  }

  void snapshot(std::uint64_t /*checkpoint*/) override {
    for (const auto& [partition, log] : logs_) {
      const std::int64_t offset =
          log.open.empty() ? log.next : std::min(log.next, *log.open.begin());
      stored_.set({partition.first, partition.second}, {log.era, offset});
      saved_[partition] = {log.era, offset};
    }
    // A record that waits for its retry is only in this node's checkpoint. The group's offset stays
    // before it, so that another node reads it again if this one is lost.
    to_commit_ = saved_;
    for (auto& [partition, place] : to_commit_) {
      if (const auto waiting = retries_.oldest_waiting(source_of(partition)))
        place.offset = std::min(place.offset, static_cast<std::int64_t>(*waiting));
    }
  }

  void committed(std::uint64_t /*checkpoint*/) override { consumer_->commit(to_commit_); }

 private:
  /// A Partition and a Place, as state holds them.
  using Key = std::tuple<std::string, std::int32_t>;
  using Stored = std::tuple<std::int64_t, std::int64_t>;
  using Text = std::optional<std::string_view>;

  struct PartitionLog {
    const bh_source* source = nullptr;
    std::multiset<std::int64_t> open;
    std::int64_t next = 0;
    std::int64_t era = 0;
  };

  struct Record {
    PartitionLog* log;
    std::int64_t offset;
  };

  static Text text_at(const void* data, std::size_t size) {
    return data == nullptr ? Text() : Text({static_cast<const char*>(data), size});
  }

  static std::map<std::string_view, Text> headers_of(const rd_kafka_message_t* message) {
    std::map<std::string_view, Text> all;
    rd_kafka_headers_t* headers = nullptr;
    if (rd_kafka_message_headers(message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return all;
    const char* name = nullptr;
    const void* value = nullptr;
    for (std::size_t i = 0, size = 0;
         rd_kafka_header_get_all(headers, i, &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR;
         ++i)
      all[name] = text_at(value, size);
    return all;
  }

  template <class Use>
  static void with_fields(const rd_kafka_message_t* message, Use use) {
    const std::int64_t time = rd_kafka_message_timestamp(message, nullptr);
    use(text_at(message->key, message->key_len), text_at(message->payload, message->len),
        rd_kafka_topic_name(message->rkt), message->partition, message->offset,
        time < 0 ? std::nullopt : std::optional(time), headers_of(message));
  }

  [[nodiscard]] const bh_source* source_of(const Partition& partition) const {
    return context_->source(partition.first + '/' + std::to_string(partition.second));
  }

  /// Opens a record under the next id, and returns its source.
  const bh_source* remember(const rd_kafka_message_t* message, std::int64_t era) {
    const Partition partition(rd_kafka_topic_name(message->rkt), message->partition);
    PartitionLog& log = logs_[partition];
    if (log.source == nullptr) log.source = source_of(partition);
    log.open.insert(log.open.end(), message->offset);
    log.next = message->offset + 1;
    log.era = era;
    records_.emplace(++last_id_, Record{&log, message->offset});
    return log.source;
  }

  Context* context_ = nullptr;
  std::size_t largest_ = 0;
  Table<Key, Stored> stored_;
  Offsets saved_;
  Offsets to_commit_;
  std::unique_ptr<Consumer> consumer_;
  std::map<Partition, PartitionLog> logs_;
  std::unordered_map<std::uint64_t, Record> records_;
  std::uint64_t last_id_ = 0;
  Retries retries_;
};
BULKHEAD_SPOUT(Source, "kafka", "key", "value", "topic", "partition", "offset", "timestamp",
               "headers");
BULKHEAD_STREAM(Source, "failed", "key", "value", "topic", "partition", "offset", "timestamp",
                "headers", "reason");
BULKHEAD_CONFIG(Source, "brokers", "any");
BULKHEAD_CONFIG(Source, "topics", "any");
BULKHEAD_CONFIG(Source, "group", "string?");
BULKHEAD_CONFIG(Source, "start", "earliest|latest", "earliest");
BULKHEAD_CONFIG(Source, "properties", "map?");
BULKHEAD_CONFIG(Source, "tries", "integer?");

}  // namespace bulkhead::builtins::kafka
