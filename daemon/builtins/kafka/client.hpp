// What a consumer and a producer share: a handle of librdkafka's, its settings, and a thread that
// asks the cluster how things are, so that `status` can say why nothing moves.
#pragma once

#include <librdkafka/rdkafka.h>

#include <atomic>
#include <bulkhead/bulkhead.hpp>
#include <condition_variable>
#include <functional>
#include <span>
#include <thread>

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
using Partitions = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;
using Properties = std::map<std::string, std::string>;

inline std::span<rd_kafka_topic_partition_t> items(const rd_kafka_topic_partition_list_t* list) {
  return {list->elems, static_cast<std::size_t>(list->cnt)};
}

/// A setting that is a list, or a text with commas.
std::vector<std::string> read_names(const Config& config, std::string_view key);

class Client {
 public:
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  virtual ~Client() = default;

 protected:
  /// For one request to the cluster.
  static constexpr int patience_ms = 2000;

  struct Setup {
    rd_kafka_type_t type;
    Properties defaults;
    Properties fixed;  ///< that `properties` must not change
    std::function<void(rd_kafka_conf_t*)> add_callbacks;
  };

  /// Each callback's opaque pointer is this object.
  Client(Context& context, std::vector<std::string> topics, const Setup& setup);

  [[nodiscard]] rd_kafka_t* handle() const { return handle_.get(); }
  /// Starts the threads, which a derived class has to `stop` in its destructor.
  void start(std::function<void()> work);
  void stop();
  [[nodiscard]] bool is_stopping() const { return stopping_; }
  [[nodiscard]] bool is_reachable() const { return reachable_; }
  void note_error(rd_kafka_resp_err_t code, std::string_view text);
  /// Runs now and then on the watching thread, while all is well.
  virtual void measure() {}

  Context& context_;
  std::vector<std::string> topics_;

 private:
  using Clock = std::chrono::steady_clock;

  static void destroy(rd_kafka_t* handle) {
    rd_kafka_destroy_flags(handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
  }
  void watch();
  std::string find_trouble();

  std::atomic<bool> stopping_{false};
  std::atomic<bool> reachable_{true};
  std::mutex mutex_;
  std::condition_variable stopped_;
  std::string connection_error_;
  std::string refusal_;
  Clock::time_point refusal_stands_until_;
  Owned<rd_kafka_t, &Client::destroy> handle_;
  std::vector<std::thread> threads_;
};

}  // namespace bulkhead::builtins::kafka
