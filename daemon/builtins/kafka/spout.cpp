// The built-in spout `kafka`, which reads topics as a member of a consumer group.
#include <set>

#include "partition_sources.hpp"
#include "position_store.hpp"
#include "start.hpp"

namespace bulkhead::builtins::kafka {

class Source : public Spout {
 public:
  void open(Context& context) override {
    const Config& config = context.config();
    Settings settings = Consumer::settings_for(context);
    const bool is_sought =
        config.get_or<std::string>("topology.seek.spout", "") == context.component();
    if (is_sought) {
      seek_ = {config.get<std::int64_t>("topology.seek.id"),
               config.get<std::string>("topology.seek.to")};
      parse_start("--to", seek_->to);
    }
    if (is_trial(context)) {
      std::move(settings).try_out(RD_KAFKA_CONSUMER);
      return;
    }

    context_ = &context;
    context.declare_rewinding();
    retries_ = Retries::enable(context, config.get_or("tries", 0U));
    largest_ = config.get<std::size_t>("topology.limit.tuple-bytes");
    is_exactly_once_ = config.get<std::string>("topology.guarantee") == "exactly-once";
    store_ = std::make_unique<PositionStore>(context);
    positions_ = Positions::of(context);
    SavedPositions saved = store_->saved();
    if (const auto restore = config.get_or<std::int64_t>("topology.restore.id", 0))
      saved.override_group(restore);
    saved.began_empty = (saved.began_empty || context.resumption() == Resumption::fresh) &&
                        !config.has("topology.drops-state");
    positions_->restore(saved, settings.get("group.id"));
    consumer_ = std::make_unique<Consumer>(context, std::move(settings), *positions_, [this] {
      context_->post([this](Collector&) { store_->touch(); });
    });
  }

  void close() override {
    sources_.reset();
    consumer_.reset();
    positions_.reset();
  }

  Poll next_tuple(SpoutCollector& out) override {
    if (!std::exchange(has_polled_, true) && SourceStatuses(*context_).is_used())
      sources_ = std::make_unique<PartitionSources>(*context_, *consumer_, *positions_);
    const Fetched fetched = sources_ ? sources_->take() : consumer_->take();
    if (!fetched.message) return Poll::idle;
    if (!fetched.is_further) return Poll::more;
    const rd_kafka_message_t* message = fetched.message.get();
    PartitionLog& log = logs_[fetched.progress];
    log.epoch = fetched.epoch;
    if (message->err != no_error) {
      log.next = message->offset;
      store_->touch();
      return Poll::more;
    }
    if (log.source == nullptr) log.source = source_of(fetched.progress->partition);
    log.next = message->offset + 1;
    records_.emplace(++last_id_,
                     OpenRecord{&log, log.open.insert(log.open.end(), message->offset)});
    const Position position{log.source, static_cast<std::uint64_t>(message->offset)};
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
    const OpenRecord record = records_.extract(id).mapped();
    record.log->open.erase(record.offset);
  }

  void snapshot(std::uint64_t checkpoint) override {
    // The first snapshot comes when every task has restored its positions.
    if (const auto seek = std::exchange(seek_, std::nullopt)) positions_->request_seek(*seek);
    for (const auto& [progress, log] : logs_) {
      const std::int64_t done = log.open.empty() ? log.next : std::min(log.next, *log.open.begin());
      const std::lock_guard lock(progress->mutex);
      if (progress->done.epoch == log.epoch)
        progress->done.offset = std::max(progress->done.offset, done);
    }
    const SavedPositions saved = positions_->snapshot(checkpoint, is_exactly_once_);
    store_->save(saved);
    for (const auto& [partition, position] : saved.partitions) {
      if (const auto waiting = retries_.oldest_waiting(source_of(partition)))
        positions_->hold_back(checkpoint, partition, static_cast<std::int64_t>(*waiting));
    }
  }

  void committed(std::uint64_t checkpoint) override {
    positions_->mark_durable(checkpoint);
    if (!std::exchange(has_joined_, true)) consumer_->join();
  }

 private:
  struct PartitionLog {
    const bh_source* source = nullptr;
    std::multiset<std::int64_t> open;
    std::int64_t next = 0;
    std::int64_t epoch = 0;
  };

  struct OpenRecord {
    PartitionLog* log;
    std::multiset<std::int64_t>::iterator offset;
  };

  template <class Use>
  static void with_fields(const rd_kafka_message_t* message, Use use) {
    const std::int64_t time = rd_kafka_message_timestamp(message, nullptr);
    use(text_at(message->key, message->key_len), text_at(message->payload, message->len),
        rd_kafka_topic_name(message->rkt), message->partition, message->offset,
        time < 0 ? std::nullopt : std::optional(time), headers_of(message));
  }

  [[nodiscard]] const bh_source* source_of(const Partition& partition) const {
    return context_->source(name_of(partition));
  }

  Context* context_ = nullptr;
  std::size_t largest_ = 0;
  bool is_exactly_once_ = false;
  bool has_joined_ = false;
  bool has_polled_ = false;
  std::optional<Seek> seek_;
  std::unique_ptr<PositionStore> store_;
  std::shared_ptr<Positions> positions_;
  std::unique_ptr<Consumer> consumer_;
  std::unique_ptr<PartitionSources> sources_;  ///< null without event time
  std::map<Positions::Progress*, PartitionLog> logs_;
  std::unordered_map<std::uint64_t, OpenRecord> records_;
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
BULKHEAD_CONFIG(Source, "start", "string", "earliest");
BULKHEAD_CONFIG(Source, "properties", "map?");
BULKHEAD_CONFIG(Source, "tries", "integer?");

}  // namespace bulkhead::builtins::kafka
