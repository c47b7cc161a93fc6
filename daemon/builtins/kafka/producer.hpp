// Sends records to one topic, and settles the tuple of each when the broker has answered.
#pragma once

#include <list>

#include "client.hpp"

namespace bulkhead::builtins::kafka {

struct Outgoing {
  std::optional<std::string> key;
  std::optional<std::string> value;
  std::map<std::string, std::optional<std::string>> headers;
  std::int64_t timestamp = 0;  ///< 0 for now
};

class Producer final : public Client {
 public:
  explicit Producer(Context& context);
  ~Producer() override;

  /// Waits while too much is on its way. Only a record that Kafka will never take fails its tuple.
  void send(Outgoing record, Held input);

 private:
  struct Flight {
    Outgoing record;
    Held input;
    std::list<Flight>::iterator place;
  };

  static Setup setup();
  void launch(Flight& flight);
  void land(Flight& flight, rd_kafka_resp_err_t outcome);
  void poll();

  std::mutex mutex_;  ///< guards all below, and the tuples
  std::condition_variable landed_;
  std::list<Flight> flights_;
  std::size_t bytes_ = 0;
  std::vector<Flight*> to_retry_;
};

}  // namespace bulkhead::builtins::kafka
