// Components for the records of Kafka.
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

/// Turns a line that starts with a number into a record of one of 100 keys. A line that ends with
/// `!` gets no key. With `total` it emits only how many lines it has had, when it finishes.
class Keyed : public bulkhead::Bolt {
  void prepare(bulkhead::Context& context) override {
    stride_ = context.config().get_or<std::int64_t>("stride", 0);
    sums_up_ = context.config().get_or("total", false);
    if (sums_up_) total_ = context.state<std::int64_t>("total");
  }

  void execute(const bulkhead::Tuple& input, bulkhead::Collector& out) override {
    using namespace std::chrono_literals;
    if (stride_ > 0 && ++executed_ % stride_ == 0) std::this_thread::sleep_for(1ms);
    const auto line = input.get<std::string>("line");
    if (sums_up_) {
      total_.set(total_.get() + 1);
    } else if (line.back() == '!') {
      out.emit(line, nullptr);
    } else {
      out.emit(line, 'k' + std::to_string(std::stoll(line) % 100));
    }
  }

  void finish(bulkhead::Collector& out) override {
    if (sums_up_) out.from_state().emit(total_.get(), "total");
  }

  std::int64_t stride_ = 0;
  std::int64_t executed_ = 0;
  bool sums_up_ = false;
  bulkhead::State<std::int64_t> total_;
};
BULKHEAD_BOLT(Keyed, "keyed", "value", "key");

/// Stores what the first release's spout `kafka` did at offset 25 of in/0, in the epoch 7.
class FirstKafka : public bulkhead::Spout {
  void open(bulkhead::Context& context) override {
    using Partition = std::tuple<std::string, std::int32_t>;
    using Place = std::tuple<std::int64_t, std::int64_t>;
    context.declare_rewinding();
    context.table<Partition, Place>("offsets", {.disposable = true}).set({"in", 0}, {7, 25});
  }

  bulkhead::Poll next_tuple(bulkhead::SpoutCollector& /*out*/) override {
    return bulkhead::Poll::idle;
  }
};
BULKHEAD_SPOUT(FirstKafka, "first-kafka", "value");
