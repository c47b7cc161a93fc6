#include "transactional_writer.hpp"

#include "partition_reader.hpp"

namespace bulkhead::builtins::kafka {
namespace {

using namespace std::chrono_literals;

/// A transaction is committed at this age, long before the broker would time it out.
constexpr auto longest_transaction = 2s;
constexpr auto shortest_reported_wait = 5s;
constexpr int call_timeout_ms = 500;
/// Compaction leaves the newest segment alone, and a recovery reads all of that.
constexpr const char* marker_segment_bytes = "16777216";

}  // namespace

void TransactionalWriter::initialize() {
  if (!complete("begin to use transactions", rd_kafka_init_transactions))
    throw Error("Kafka does not let the sink use transactions");
  create_marker_topic();
}

void TransactionalWriter::create_marker_topic() {
  std::array<char, 512> why{};
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> topic(
      rd_kafka_NewTopic_new(marker_topic_.c_str(), 1, -1, why.data(), why.size()));
  if (!topic) throw Error("commitTopic: " + std::string(why.data()));
  rd_kafka_NewTopic_set_config(topic.get(), "cleanup.policy", "compact");
  rd_kafka_NewTopic_set_config(topic.get(), "segment.bytes", marker_segment_bytes);
  for (;;) {
    const Queue answers(rd_kafka_queue_new(producer_.handle()));
    rd_kafka_NewTopic_t* wanted = topic.get();
    rd_kafka_CreateTopics(producer_.handle(), &wanted, 1, nullptr, answers.get());
    Event answer;
    while (!answer) {
      producer_.attend();
      answer.reset(rd_kafka_queue_poll(answers.get(), 100));
    }
    std::string reason = rd_kafka_event_error_string(answer.get());
    if (rd_kafka_event_error(answer.get()) == no_error) {
      std::size_t count = 0;
      const rd_kafka_topic_result_t* result = *rd_kafka_CreateTopics_result_topics(
          rd_kafka_event_CreateTopics_result(answer.get()), &count);
      const ErrorCode error = rd_kafka_topic_result_error(result);
      // An account that may not create topics is told so even if this one exists.
      if (error == no_error || error == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS ||
          error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
        break;
      reason = rd_kafka_err2str(error);
    }
    producer_.set_obstacle("cannot create topic \"" + marker_topic_ + "\": " + reason);
    producer_.sleep(500ms);
  }
  producer_.set_obstacle({});
}

CommitMarker TransactionalWriter::read_marker(const std::string& lineage) {
  // A reader stops at any open transaction, also another sink's, so it has to know how far to wait.
  // A record of its own tells it. That is a tombstone, which compaction removes.
  std::optional<std::int64_t> end;
  while (!end) {
    begin();
    end = commit_with({.key = "probe"});
  }
  const Clock::time_point report_from = Clock::now() + shortest_reported_wait;
  PartitionReader reader(producer_, {marker_topic_, 0}, RD_KAFKA_OFFSET_BEGINNING);
  CommitMarker::Records records;
  for (std::int64_t offset = -1; offset < *end;) {
    producer_.attend();
    const Message message = reader.poll();
    if (!message) {
      if (Clock::now() >= report_from) {
        producer_.set_obstacle("waiting to read its commit marker from topic \"" + marker_topic_ +
                               "\", where another transaction is open");
      }
      continue;
    }
    offset = message->offset;
    const std::string_view key = text_at(message->key, message->key_len).value_or("");
    if (!key.starts_with(lineage)) continue;
    if (const Text value = text_at(message->payload, message->len)) {
      records[std::string(key)] = *value;
    } else {
      records.erase(std::string(key));
    }
  }
  producer_.set_obstacle({});
  return CommitMarker::decode(lineage, records);
}

void TransactionalWriter::write(const std::string& lineage, CommitMarker& marker,
                                std::int64_t first, std::span<const std::string_view> rows) {
  while (marker.next < first + std::ssize(rows)) {
    begin();
    const std::optional<std::int64_t> next = send_rounds(marker, first, rows);
    if (!next) {
      abort();
      continue;
    }
    if (commit_marker(lineage, marker, *next)) continue;
    // Only Kafka knows for certain what has become of a commit that has reported an error.
    const CommitMarker found = read_marker(lineage);
    marker.parts = found.parts;
    if (found.digest == marker.digest) marker.next = std::max(marker.next, found.next);
  }
}

bool TransactionalWriter::commit_marker(const std::string& lineage, CommitMarker& marker,
                                        std::int64_t next) {
  CommitMarker moved = marker;
  moved.next = next;
  const std::vector<std::string> parts = moved.encode();
  for (std::size_t part = 1; part < std::max(parts.size(), marker.parts); ++part) {
    const std::string key = CommitMarker::key_of(lineage, part);
    // A part that is no longer needed gets a tombstone.
    const Text value = part < parts.size() ? Text(parts[part]) : Text();
    if (producer_.send_to(marker_topic_, {.key = key, .value = value}).error == no_error) continue;
    abort();
    return false;
  }
  if (!commit_with({.key = lineage, .value = parts.front()})) return false;
  marker.next = next;
  marker.parts = parts.size();
  return true;
}

std::optional<std::int64_t> TransactionalWriter::send_rounds(
    CommitMarker& marker, std::int64_t first, std::span<const std::string_view> rows) {
  using Result = Producer::Delivery::Result;
  const std::int64_t end = first + std::ssize(rows);
  const Clock::time_point deadline = Clock::now() + longest_transaction;
  const bool is_searching = producer_.limit().is_searching();
  std::int64_t next = marker.next;
  std::size_t sent = 0;
  std::vector<std::string_view> round;
  std::vector<std::int64_t> numbers;
  do {
    round.clear();
    numbers.clear();
    for (std::size_t bytes = 0; next < end; ++next) {
      if (marker.refused.contains(next)) continue;
      const std::string_view row = rows[next - first];
      if (!producer_.has_room(round.size(), bytes, row.size())) break;
      round.push_back(row);
      numbers.push_back(next);
      bytes += row.size();
    }
    if (round.empty()) break;
    bool is_spoilt = false;
    for (std::size_t i = 0; const auto& delivery : producer_.send_round(round, sent)) {
      if (delivery.result != Result::delivered && !delivery.is_withheld) is_spoilt = true;
      if (delivery.result == Result::refused) marker.refused[numbers[i]] = delivery.error;
      ++i;
    }
    if (is_spoilt) return std::nullopt;
    sent += round.size();
  } while (next < end && !is_searching && Clock::now() < deadline);
  return next;
}

std::optional<std::int64_t> TransactionalWriter::commit_with(const Record& last) {
  const Producer::Delivery delivery = producer_.send_to(marker_topic_, last);
  if (delivery.error == no_error && complete("commit a transaction", rd_kafka_commit_transaction))
    return delivery.offset;
  abort();
  return std::nullopt;
}

void TransactionalWriter::begin() {
  if (const Fault fault{rd_kafka_begin_transaction(producer_.handle())}) {
    throw Error(std::string("cannot begin a transaction in Kafka: ") +
                rd_kafka_error_string(fault.get()));
  }
}

void TransactionalWriter::abort() {
  if (!complete("abort a transaction", rd_kafka_abort_transaction))
    throw Error("cannot abort a transaction in Kafka");
}

bool TransactionalWriter::complete(const char* what, rd_kafka_error_t* (*call)(rd_kafka_t*, int)) {
  const Clock::time_point report_from = Clock::now() + shortest_reported_wait;
  for (;;) {
    producer_.attend();
    const Fault fault(call(producer_.handle(), call_timeout_ms));
    if (!fault) break;
    const std::string text =
        std::string("cannot ") + what + " in Kafka: " + rd_kafka_error_string(fault.get());
    if (rd_kafka_error_txn_requires_abort(fault.get()) != 0) {
      producer_.context().log().warn(text);
      return false;
    }
    if (rd_kafka_error_is_retriable(fault.get()) == 0) throw Error(text);
    if (Clock::now() >= report_from) producer_.set_obstacle(text);
    producer_.sleep(10ms);
  }
  if (Clock::now() >= report_from) producer_.set_obstacle({});
  return true;
}

}  // namespace bulkhead::builtins::kafka
