#include "producer.hpp"

#include <algorithm>
#include <utility>

namespace bulkhead::builtins::kafka {
namespace {

using namespace std::chrono_literals;
using Result = Producer::Delivery::Result;

/// What librdkafka may count for a batch and for a record, beyond the record's encoded size.
constexpr std::size_t batch_overhead = 256;
constexpr std::size_t record_overhead = 32;
constexpr std::int64_t longest_linger_ms = 60'000;
/// Since 2.4, librdkafka reports this for the neighbours of an invalid record.
constexpr int invalid_different_record = -138;

bool is_about_size(ErrorCode error) {
  return error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
         error == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE;
}

/// Any other error is an outage.
bool is_refusal(ErrorCode error) {
  return is_about_size(error) || error == RD_KAFKA_RESP_ERR_INVALID_MSG ||
         error == RD_KAFKA_RESP_ERR_INVALID_RECORD ||
         error == RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP || error == invalid_different_record;
}

/// The record has failed only because another has spoilt its transaction.
bool is_side_effect(ErrorCode error) {
  return error == RD_KAFKA_RESP_ERR__PURGE_QUEUE || error == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT ||
         error == RD_KAFKA_RESP_ERR__STATE ||
         error == RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER;
}

rd_kafka_vu_t text_part(rd_kafka_vtype_t type, const Text& text) {
  if (!text) return {type, {.mem = {nullptr, 0}}};
  return {type, {.mem = {const_cast<char*>(text->data()), text->size()}}};
}

}  // namespace

Settings Producer::settings_for(const Context& context, const std::string& id) {
  Properties defaults{{"partitioner", "murmur2_random"},
                      // The most that librdkafka allows, so that the topic's own limit decides.
                      {"message.max.bytes", "1000000000"}};
  // In a transaction, the transaction's timeout is that of its records too.
  if (id.empty()) defaults["message.timeout.ms"] = "0";
  Settings settings(context, defaults);
  settings.require("delivery.report.only.error", "false");
  if (!id.empty()) {
    settings.require("enable.idempotence", "true");
    settings.require("acks", "all");
    const std::string prefix = settings.get("transactional.id");
    settings.set("transactional.id",
                 (prefix.empty() ? settings.get("client.id") : prefix) + '-' + id);
  } else if (settings.is_given("transactional.id")) {
    throw Error("properties: transactional.id needs `guarantee: exactly-once`");
  } else if (!settings.is_given("enable.idempotence")) {
    const bool limits_requests = settings.is_given("max.in.flight");
    const bool is_ruled_out = settings.number("acks") != -1 || settings.number("retries") == 0 ||
                              (limits_requests && settings.number("max.in.flight") > 5);
    settings.set("enable.idempotence", is_ruled_out ? "false" : "true");
  }
  return settings;
}

Producer::Tuning::Tuning(Settings& settings)
    : linger(std::chrono::milliseconds(settings.number("linger.ms"))),
      limit(std::min(settings.number("batch.num.messages"),
                     settings.number("queue.buffering.max.messages") > 0
                         ? settings.number("queue.buffering.max.messages")
                         : INT64_MAX),
            std::min({settings.number("batch.size"), settings.number("message.max.bytes"),
                      settings.number("queue.buffering.max.kbytes") << 10})),
      is_transactional(!settings.get("transactional.id").empty()) {
  // librdkafka wants its linger to be shorter than a record's timeout.
  std::int64_t timeout = settings.number("message.timeout.ms");
  if (timeout == 0) timeout = 2 * longest_linger_ms;
  if (is_transactional) timeout = std::min(timeout, settings.number("transaction.timeout.ms"));
  settings.set("linger.ms", std::to_string(std::min(timeout / 2, longest_linger_ms)));
  rd_kafka_conf_set_dr_msg_cb(
      settings.conf(), [](rd_kafka_t*, const rd_kafka_message_t* message, void* client) {
        *static_cast<Delivery*>(message->_private) = {
            .error = message->err, .partition = message->partition, .offset = message->offset};
        if (message->err == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT)
          static_cast<Producer*>(static_cast<Client*>(client))->has_timed_out_ = true;
      });
}

Producer::Producer(Context& context, Settings settings, std::function<void()> while_waiting)
    : Producer(context, Tuning(settings), settings) {
  while_waiting_ = std::move(while_waiting);
}

Producer::Producer(Context& context, const Tuning& tuning, Settings& settings)
    : Client(context, {context.config().get<std::string>("topic")}, RD_KAFKA_PRODUCER,
             std::move(settings)),
      linger_(tuning.linger),
      limit_(tuning.limit),
      is_transactional_(tuning.is_transactional),
      topic_(open_topic(topics().front())) {}

Producer::~Producer() {
  stop();
  rd_kafka_purge(handle(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
  // A transaction that is left open holds the topic's readers up until it times out.
  if (is_transactional_ && is_reachable()) {
    const Fault none_is_open(rd_kafka_abort_transaction(handle(), request_timeout_ms));
  }
}

Topic Producer::open_topic(const std::string& name) {
  Topic topic(rd_kafka_topic_new(handle(), name.c_str(), nullptr));
  if (!topic) throw Error("topic \"" + name + "\": " + rd_kafka_err2str(rd_kafka_last_error()));
  return topic;
}

bool Producer::has_room(std::size_t records, std::size_t bytes, std::size_t size) const {
  const std::size_t overhead = batch_overhead + (records + 1) * record_overhead;
  return records == 0 || (records < limit_.records() && bytes + size + overhead <= limit_.bytes());
}

void Producer::attend() {
  if (is_stopping()) throw Stopped();
  rd_kafka_poll(handle(), 0);
  if (Clock::now() < next_attendance_) return;
  next_attendance_ = Clock::now() + 500ms;
  while_waiting_();
}

bool Producer::enqueue(rd_kafka_topic_t* topic, std::int32_t partition, const Record& record,
                       Delivery& delivery) {
  // As one list, since librdkafka 2.0 frees single headers twice when it refuses a record.
  Owned<rd_kafka_headers_t, rd_kafka_headers_destroy> headers(
      record.headers.empty() ? nullptr : rd_kafka_headers_new(record.headers.size()));
  for (const auto& [name, value] : record.headers) {
    rd_kafka_header_add(headers.get(), name.begin(), std::ssize(name),
                        value ? value->begin() : nullptr, value ? std::ssize(*value) : 0);
  }
  const std::array<rd_kafka_vu_t, 8> parts{{{RD_KAFKA_VTYPE_RKT, {.rkt = topic}},
                                            {RD_KAFKA_VTYPE_PARTITION, {.i32 = partition}},
                                            {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
                                            text_part(RD_KAFKA_VTYPE_KEY, record.key),
                                            text_part(RD_KAFKA_VTYPE_VALUE, record.value),
                                            {RD_KAFKA_VTYPE_TIMESTAMP, {.i64 = record.timestamp}},
                                            {RD_KAFKA_VTYPE_OPAQUE, {.ptr = &delivery}},
                                            {RD_KAFKA_VTYPE_HEADERS, {.headers = headers.get()}}}};
  // It stays so until librdkafka reports on the record.
  delivery.error = RD_KAFKA_RESP_ERR__IN_PROGRESS;
  const Fault fault(rd_kafka_produceva(handle(), parts.data(), parts.size() - (headers ? 0 : 1)));
  if (fault) {
    delivery.error = rd_kafka_error_code(fault.get());
  } else {
    std::ignore = headers.release();  // The message owns them now.
  }
  return !fault;
}

/// librdkafka tells that only by refusing a call. This one has no effect inside a transaction.
bool Producer::must_abort() {
  if (!is_transactional_) return false;
  const Fault fault(rd_kafka_begin_transaction(handle()));
  return fault && rd_kafka_error_txn_requires_abort(fault.get()) != 0;
}

void Producer::await_answers() {
  while (rd_kafka_flush(handle(), 100) != no_error) {
    // The records behind one that has timed out must not get to the broker before it, and those
    // of a spoilt transaction would wait for a retry until they time out.
    if (std::exchange(has_timed_out_, false) || must_abort())
      rd_kafka_purge(handle(), RD_KAFKA_PURGE_F_QUEUE);
    attend();
  }
  has_timed_out_ = false;
}

std::span<const Producer::Delivery> Producer::send_round(std::span<const std::string_view> round,
                                                         std::size_t earlier) {
  attend();
  deliveries_.assign(round.size(), {});
  const auto is_keyless = [](std::string_view encoded) { return !Record::decode(encoded).key; };
  const bool needs_key =
      rules_.needs_key && std::ranges::any_of(round, is_keyless) && topic_needs_key();
  ErrorCode outage = no_error;
  for (std::size_t i = 0; i < round.size(); ++i) {
    Delivery& delivery = deliveries_[i];
    const Record record = Record::decode(round[i]);
    if (needs_key && !record.key) {
      delivery = {Result::refused, RD_KAFKA_RESP_ERR_INVALID_RECORD, true};
    } else if (outage != no_error) {
      delivery.error = outage;
    } else if (!enqueue(topic_.get(), RD_KAFKA_PARTITION_UA, record, delivery) &&
               !is_refusal(delivery.error)) {
      outage = delivery.error;
    }
  }
  await_answers();
  judge(round, earlier);
  return deliveries_;
}

void Producer::learn_rules() {
  rules_ = TopicRules::of(*this, topics().front());
  rules_expire_ = Clock::now() + 500ms;
}

bool Producer::topic_needs_key() {
  if (Clock::now() >= rules_expire_) learn_rules();
  return rules_.needs_key;
}

void Producer::judge(std::span<const std::string_view> round, std::size_t earlier) {
  bool has_refusal = false;
  ErrorCode outage = no_error;
  for (Delivery& delivery : deliveries_) {
    if (delivery.is_withheld) continue;
    if (delivery.error == no_error) {
      delivery.result = Result::delivered;
    } else if (is_refusal(delivery.error)) {
      has_refusal = true;
    } else if (outage == no_error || is_side_effect(outage)) {
      outage = delivery.error;
    }
  }
  if (has_refusal) {
    has_sequence_gap_ = is_transactional_;
    judge_refusals(round, earlier);
  } else if (outage == no_error) {
    limit_.note_delivered(round.size());
    set_obstacle({});
  } else if (!std::exchange(has_sequence_gap_, false) || !is_side_effect(outage)) {
    // An abort takes the whole round back, so its order is safe however it was cut.
    if (!is_transactional_) limit_.note_outage();
    wait_out(topics().front(), outage);
  }
}

void Producer::judge_refusals(std::span<const std::string_view> round, std::size_t earlier) {
  struct Batch {
    std::size_t records = 0;
    bool names_culprits = false;
  };
  std::map<std::int32_t, Batch> refused;  // by partition
  for (const Delivery& delivery : deliveries_) {
    if (delivery.is_withheld || !is_refusal(delivery.error)) continue;
    ++refused[delivery.partition].records;
    if (delivery.error == invalid_different_record)
      refused[delivery.partition].names_culprits = true;
  }
  std::size_t repeated = earlier;
  std::size_t suspects = 0;
  std::size_t oversized_bytes = 0;
  for (std::size_t i = 0; i < round.size(); ++i) {
    Delivery& delivery = deliveries_[i];
    if (delivery.is_withheld) continue;
    const bool is_suspect =
        is_refusal(delivery.error) && delivery.error != invalid_different_record;
    const Batch& batch = refused[delivery.partition];
    // Without a partition, librdkafka itself has refused the record.
    if (is_suspect && (batch.records == 1 || batch.names_culprits ||
                       delivery.partition == RD_KAFKA_PARTITION_UA)) {
      delivery.result = Result::refused;
      limit_.note_refused_record();
      continue;
    }
    if (delivery.error != no_error || is_transactional_) ++repeated;
    if (is_refusal(delivery.error) && !batch.names_culprits) suspects = repeated;
    if (is_about_size(delivery.error)) oversized_bytes += round[i].size() + record_overhead;
  }

  const bool knew_of_keys = rules_.needs_key;
  learn_rules();
  const bool has_learnt =
      limit_.lower_bytes_to(rules_.most_bytes) || (rules_.needs_key && !knew_of_keys);
  if (suspects > 0 && !has_learnt) limit_.note_refused_batch(suspects, oversized_bytes);
}

Producer::Delivery Producer::send_to(const std::string& topic, const Record& record) {
  const Topic opened = open_topic(topic);
  deliveries_.assign(1, {});
  Delivery& delivery = deliveries_.front();
  enqueue(opened.get(), 0, record, delivery);
  await_answers();
  if (delivery.error == no_error) {
    delivery.result = Result::delivered;
  } else {
    wait_out(topic, delivery.error);
  }
  return delivery;
}

void Producer::wait_out(const std::string& topic, ErrorCode error) {
  set_obstacle("cannot write to topic \"" + topic + "\": " + rd_kafka_err2str(error));
  sleep(500ms);
}

}  // namespace bulkhead::builtins::kafka
