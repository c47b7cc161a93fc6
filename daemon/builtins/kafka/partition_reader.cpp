#include "partition_reader.hpp"

namespace bulkhead::builtins::kafka {

PartitionReader::PartitionReader(Client& owner, const Partition& partition, std::int64_t offset)
    : owner_(owner), partition_(partition) {
  Settings settings(owner.context(),
                    {{"fetch.wait.max.ms", "100"}, {"queued.min.messages", "10000"}});
  settings.set("isolation.level", "read_committed");
  settings.set("enable.partition.eof", "true");
  settings.set("auto.offset.reset", "error");
  settings.set("auto.commit.enable", "false");
  settings.set("enable.auto.offset.store", "false");
  settings.set("group.id", "");
  // The owner reports what is wrong with the cluster.
  rd_kafka_conf_set_log_cb(settings.conf(), nullptr);
  handle_.reset(std::move(settings).create_client(RD_KAFKA_CONSUMER));
  topic_.reset(rd_kafka_topic_new(handle_.get(), partition.first.c_str(), nullptr));
  if (!topic_ || rd_kafka_consume_start(topic_.get(), partition.second, offset) != 0) {
    throw Error("cannot read " + name_of(partition) + ": " +
                rd_kafka_err2str(rd_kafka_last_error()));
  }
}

PartitionReader::~PartitionReader() { rd_kafka_consume_stop(topic_.get(), partition_.second); }

/// A record, the end, or null.
Message PartitionReader::fetch() {
  if (owner_.is_stopping()) throw Stopped();
  Message message(rd_kafka_consume(topic_.get(), partition_.second, 100));
  if (!message || message->err == no_error || message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF ||
      message->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET)
    return message;
  throw Error("cannot read " + name_of(partition_) + ": " + rd_kafka_message_errstr(message.get()));
}

Message PartitionReader::next() {
  Message message;
  while (!message) message = fetch();
  if (message->err != no_error) return {};
  return message;
}

Message PartitionReader::poll() {
  Message message = fetch();
  if (message && message->err != no_error) return {};
  return message;
}

}  // namespace bulkhead::builtins::kafka
