#include "producer.hpp"

#include <utility>

namespace bulkhead::builtins::kafka {
namespace {

constexpr std::size_t most_flights = 50'000;
constexpr std::size_t most_bytes_in_flight = 32 << 20;

/// Any other error is an outage.
bool is_against_record(rd_kafka_resp_err_t error) {
  return error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
         error == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE ||
         error == RD_KAFKA_RESP_ERR_INVALID_MSG || error == RD_KAFKA_RESP_ERR_INVALID_RECORD ||
         error == RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP;
}

std::size_t size_of(const std::optional<std::string>& text) { return text ? text->size() : 0; }
char* data_of(std::optional<std::string>& text) { return text ? text->data() : nullptr; }

}  // namespace

Client::Setup Producer::setup() {
  const auto delivered = [](rd_kafka_t*, const rd_kafka_message_t* message, void* client) {
    static_cast<Producer*>(static_cast<Client*>(client))
        ->land(*static_cast<Flight*>(message->_private), message->err);
  };
  return {RD_KAFKA_PRODUCER,
          {{"enable.idempotence", "true"},
           {"partitioner", "murmur2_random"},
           {"message.timeout.ms", "0"}},
          {{"delivery.report.only.error", "false"}},
          [delivered](rd_kafka_conf_t* conf) { rd_kafka_conf_set_dr_msg_cb(conf, delivered); }};
}

Producer::Producer(Context& context)
    : Client(context, {context.config().get<std::string>("topic")}, setup()) {
  start([this] { poll(); });
}

Producer::~Producer() {
  stop();
  rd_kafka_purge(handle(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
}

void Producer::send(Outgoing record, Held input) {
  std::unique_lock lock(mutex_);
  while (flights_.size() >= most_flights || bytes_ >= most_bytes_in_flight) {
    if (context_.stop_requested()) throw Error("Kafka has not taken the records before it");
    landed_.wait_for(lock, std::chrono::milliseconds(100));
    input.reset_timeout();
  }
  bytes_ += size_of(record.key) + size_of(record.value);
  Flight& flight = flights_.emplace_back(Flight{std::move(record), std::move(input)});
  flight.place = std::prev(flights_.end());
  lock.unlock();
  launch(flight);
}

void Producer::launch(Flight& flight) {
  Outgoing& record = flight.record;
  std::vector<rd_kafka_vu_t> parts{
      {RD_KAFKA_VTYPE_TOPIC, {.cstr = topics_.front().c_str()}},
      {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
      {RD_KAFKA_VTYPE_KEY, {.mem = {data_of(record.key), size_of(record.key)}}},
      {RD_KAFKA_VTYPE_VALUE, {.mem = {data_of(record.value), size_of(record.value)}}},
      {RD_KAFKA_VTYPE_TIMESTAMP, {.i64 = record.timestamp}},
      {RD_KAFKA_VTYPE_OPAQUE, {.ptr = &flight}}};
  // As one list, since librdkafka 2.0 frees single headers twice when it refuses a record.
  Owned<rd_kafka_headers_t, rd_kafka_headers_destroy> headers(
      record.headers.empty() ? nullptr : rd_kafka_headers_new(record.headers.size()));
  for (auto& [name, value] : record.headers)
    rd_kafka_header_add(headers.get(), name.data(), std::ssize(name), data_of(value),
                        static_cast<ssize_t>(size_of(value)));
  if (headers) parts.push_back({RD_KAFKA_VTYPE_HEADERS, {.headers = headers.get()}});
  const Owned<rd_kafka_error_t, rd_kafka_error_destroy> refusal(
      rd_kafka_produceva(handle(), parts.data(), parts.size()));
  if (refusal) {
    land(flight, rd_kafka_error_code(refusal.get()));
  } else {
    std::ignore = headers.release();  // The message owns them now.
  }
}

void Producer::land(Flight& flight, rd_kafka_resp_err_t outcome) {
  const std::lock_guard lock(mutex_);
  if (outcome == RD_KAFKA_RESP_ERR_NO_ERROR) {
    flight.input.ack();
  } else if (is_against_record(outcome)) {
    flight.input.fail(rd_kafka_err2str(outcome));
  } else {
    if (to_retry_.empty()) note_error(outcome, rd_kafka_err2str(outcome));
    to_retry_.push_back(&flight);
    return;
  }
  bytes_ -= size_of(flight.record.key) + size_of(flight.record.value);
  flights_.erase(flight.place);
  landed_.notify_all();
}

void Producer::poll() {
  using Clock = std::chrono::steady_clock;
  for (auto next = Clock::now(); !is_stopping();) {
    rd_kafka_poll(handle(), 50);
    if (Clock::now() < next) continue;
    next = Clock::now() + std::chrono::milliseconds(500);
    std::unique_lock lock(mutex_);
    // A replay would only queue up behind the record that is waiting, as a duplicate.
    for (const Flight& flight : flights_) flight.input.reset_timeout();
    const std::vector<Flight*> again = std::exchange(to_retry_, {});
    lock.unlock();
    for (Flight* flight : again) launch(*flight);
  }
}

}  // namespace bulkhead::builtins::kafka
