#include "daemon/kafka/fetcher.hpp"

namespace bulkhead::kafka {
namespace {

/// 2.2.0, as rd_kafka_version has it.
constexpr int first_version_with_queue_backoff = 0x02020000;

bool has_queue_backoff() { return rd_kafka_version() >= first_version_with_queue_backoff; }

Handle::Setup fetcher_setup() {
  // A partition whose queue was full waits for a fetch of the others to end, so those are short.
  Handle::Setup setup{RD_KAFKA_CONSUMER,
                      {{"fetch.wait.max.ms", "50"},
                       {"max.partition.fetch.bytes", "262144"},
                       {"queued.max.messages.kbytes", "4096"},
                       {"queued.min.messages", "10000"},
                       {"fetch.max.bytes", "8388608"}},
                      {{"auto.commit.enable", "false"},
                       {"auto.offset.reset", "error"},
                       {"enable.auto.offset.store", "false"},
                       {"enable.partition.eof", "true"},
                       {"isolation.level", "read_committed"},
                       {"message.max.bytes", "1000000"}}};
  if (has_queue_backoff()) setup.defaults["fetch.queue.backoff.ms"] = "10";
  return setup;
}

}  // namespace

class Fetcher::Reader final : public changelog::PartitionReader {
 public:
  Reader(Fetcher& fetcher, changelog::TopicPartition partition, std::int64_t offset,
         std::function<void()> wake)
      : fetcher_(fetcher),
        partition_(std::move(partition)),
        topic_(fetcher.handle_.topic(partition_.topic)),
        wake_(std::move(wake)),
        queue_(rd_kafka_queue_new(fetcher.handle_.get())) {
    if (wake_) {
      rd_kafka_queue_cb_event_enable(
          queue_.get(), [](rd_kafka_t*, void* self) { static_cast<Reader*>(self)->wake_(); }, this);
    }
    if (rd_kafka_consume_start_queue(topic_, partition_.partition, offset, queue_.get()) != 0)
      fail(rd_kafka_err2str(rd_kafka_last_error()));
  }

  ~Reader() override {
    rd_kafka_queue_cb_event_enable(queue_.get(), nullptr, nullptr);
    for (; taken_ < count_; ++taken_) rd_kafka_message_destroy(batch_[taken_]);
    current_.reset();
    rd_kafka_consume_stop(topic_, partition_.partition);
  }

  const Fetched* next(std::chrono::milliseconds timeout) override {
    current_.reset();
    if (taken_ == count_ && !refill(timeout)) return nullptr;
    current_.reset(batch_[taken_]);
    ++taken_;
    const rd_kafka_message_t& message = *current_;
    is_at_end_ = message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (message.err != no_error && !is_at_end_) fail(rd_kafka_message_errstr(&message));
    fetched_ = {is_at_end_, message.offset, library::text_at(message.key, message.key_len),
                library::text_at(message.payload, message.len),
                rd_kafka_message_timestamp(&message, nullptr)};
    return &fetched_;
  }

  [[nodiscard]] bool is_caught_up() const override {
    return is_at_end_ &&
           library::high_watermark(fetcher_.handle_.get(),
                                   {partition_.topic, partition_.partition}) <= fetched_.offset;
  }

  [[nodiscard]] std::map<std::string_view, changelog::Text> headers() const override {
    return library::headers_of(current_.get());
  }

 private:
  [[noreturn]] void fail(const char* why) const {
    throw std::runtime_error("cannot read " + partition_.name() + ": " + why);
  }

  bool refill(std::chrono::milliseconds timeout) {
    const bool was_full = count_ > 0 && !is_at_end_;
    taken_ = 0;
    // Taking from an empty queue makes a system call, even with no timeout.
    count_ = rd_kafka_queue_length(queue_.get()) > 0 ? take(0, batch_.size()) : 0;
    if (count_ > 0) return true;
    if (was_full) fetcher_.resume_fetching(partition_);
    if (timeout.count() > 0) count_ = take(static_cast<int>(timeout.count()), 1);
    return count_ > 0;
  }

  std::size_t take(int timeout_ms, std::size_t most) {
    const ssize_t count =
        rd_kafka_consume_batch_queue(queue_.get(), timeout_ms, batch_.data(), most);
    return std::max<ssize_t>(count, 0);
  }

  Fetcher& fetcher_;
  changelog::TopicPartition partition_;
  rd_kafka_topic_t* topic_;
  std::function<void()> wake_;
  library::Queue queue_;
  std::array<rd_kafka_message_t*, 256> batch_{};
  std::size_t count_ = 0;
  std::size_t taken_ = 0;
  library::Message current_;
  bool is_at_end_ = false;
  Fetched fetched_;
};

Fetcher::Fetcher(const changelog::Cluster::Options& options) : handle_(options, fetcher_setup()) {
  if (!has_queue_backoff())
    waker_ = std::jthread([this](const std::stop_token& stop) { make_waking_requests(stop); });
}

std::unique_ptr<changelog::PartitionReader> Fetcher::read(
    const changelog::TopicPartition& partition, std::int64_t offset, std::function<void()> wake) {
  return std::make_unique<Reader>(*this, partition, offset, std::move(wake));
}

void Fetcher::resume_fetching(const changelog::TopicPartition& partition) {
  if (has_queue_backoff()) return;
  const std::lock_guard lock(mutex_);
  drained_.insert(partition);
  has_drained_.notify_one();
}

void Fetcher::make_waking_requests(const std::stop_token& stop) {
  constexpr int timeout_ms = 200;
  std::unique_lock lock(mutex_);
  while (has_drained_.wait(lock, stop, [this] { return !drained_.empty(); }) &&
         !stop.stop_requested()) {
    const library::Partitions asked = library::no_partitions();
    for (const auto& [topic, partition] : std::exchange(drained_, {}))
      library::add(asked, {topic, partition}).offset = RD_KAFKA_OFFSET_END;
    lock.unlock();
    rd_kafka_offsets_for_times(handle_.get(), asked.get(), timeout_ms);
    lock.lock();
  }
}

}  // namespace bulkhead::kafka
