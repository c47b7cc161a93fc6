// A bolt for the records of Kafka.
#include <bulkhead/bulkhead.hpp>
#include <thread>

/// Passes each record's key and value on, with how many of that key it has seen if `count` is set.
/// It sleeps a millisecond after every `stride` of them, refuses the value `refuse`, and waits
/// while the file `wait` is there.
class Records : public bulkhead::Bolt {
  void prepare(bulkhead::Context& context) override {
    const bulkhead::Config& config = context.config();
    stride_ = config.get_or<std::int64_t>("stride", 0);
    refuse_ = config.get_or<std::string>("refuse", "");
    wait_ = config.get_or<std::string>("wait", "");
    counts_ = config.get_or("count", false);
    if (counts_) seen_ = context.keyed_state<std::int64_t>("seen");
  }

  void execute(const bulkhead::Tuple& input, bulkhead::Collector& out) override {
    using namespace std::chrono_literals;
    while (!wait_.empty() && std::filesystem::exists(wait_)) std::this_thread::sleep_for(10ms);
    if (stride_ > 0 && ++executed_ % stride_ == 0) std::this_thread::sleep_for(1ms);
    const auto value = input.get<std::string_view>("value");
    if (value == refuse_) throw std::runtime_error("refused");
    if (counts_) seen_.set(seen_.get() + 1);
    out.emit(value, input.get("key"), counts_ ? seen_.get() : 0);
  }

  std::int64_t stride_ = 0;
  std::int64_t executed_ = 0;
  std::string refuse_;
  std::string wait_;
  bool counts_ = false;
  bulkhead::KeyedState<std::int64_t> seen_;
};
BULKHEAD_BOLT(Records, "records", "value", "key", "seen");
