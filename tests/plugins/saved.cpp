// Components with every kind of state, for savepoints and the disk backend.
#include <bulkhead/bulkhead.hpp>
#include <cstring>
#include <sstream>

namespace {

using namespace bulkhead;
using std::chrono::milliseconds;

/// Reads a line as a key, a time and a number.
class Event : public Bolt {
  void execute(const Tuple& input, Collector& out) override {
    std::istringstream line(input.get<std::string>("line"));
    std::string key;
    std::int64_t at = 0;
    std::int64_t n = 0;
    line >> key >> at >> n;
    out.emit(key, at, n);
  }
};
BULKHEAD_BOLT(Event, "event", "key", "at", "n");

class Sums : public KeyedWindowBolt<std::int64_t> {
  KeyedWindows prepare_windows(Context& /*context*/) override {
    return KeyedWindows::hopping(milliseconds(600), milliseconds(200));
  }
  void add(std::int64_t& total, const Tuple& input) override {
    total += input.get<std::int64_t>("n");
  }
  void merge(std::int64_t& total, const std::int64_t& later) override { total += later; }
  void emit_window(const KeyedWindow& window, const std::int64_t& total, Collector& out) override {
    out.emit("sum", window.key().get(0), window.start(), total);
  }
};
BULKHEAD_BOLT(Sums, "sums", "what", "key", "a", "b");

class Pairs : public JoinBolt {
  Joining prepare_join(Context& /*context*/) override {
    return Joining::left_outer("left", "right").within(milliseconds(0), milliseconds(300));
  }
  void join(const Tuple& left, const Tuple& right, Collector& out) override {
    out.emit("pair", left.get(0), left.get(2), right.get(2));
  }
  void unmatched(const Tuple& left, Collector& out) override {
    out.emit("alone", left.get(0), left.get(2), 0);
  }
};
BULKHEAD_BOLT(Pairs, "pairs", "what", "key", "a", "b");

/// Emits each number again half a second later, with the sum of its key's numbers up to it.
class Echo : public Bolt {
  void prepare(Context& context) override {
    timers_ = context.timers("due");
    waiting_ = context.keyed_map<std::int64_t, std::int64_t>("waiting");
    total_ = context.keyed_state<std::int64_t>("total");
  }
  void execute(const Tuple& input, Collector& /*out*/) override {
    waiting_.set(input.time() + 500, input.get<std::int64_t>("n"));
    timers_.set(input.time() + 500);
  }
  void on_timer(const Timer& timer, Collector& out) override {
    total_.set(total_.get() + waiting_.get(timer.time()));
    waiting_.erase(timer.time());
    out.emit("echo", timer.key().get(0), timer.time(), total_.get());
  }

  Timers timers_;
  KeyedMap<std::int64_t, std::int64_t> waiting_;
  KeyedState<std::int64_t> total_;
};
BULKHEAD_BOLT(Echo, "echo", "what", "key", "a", "b");

/// Goes `laps` times over the numbers below `keys`, in a scattered order.
class Laps : public Spout {
  void open(Context& context) override {
    context.declare_rewinding();
    keys_ = context.config().get<std::int64_t>("keys");
    end_ = keys_ * context.config().get<std::int64_t>("laps");
    stays_ = context.config().get_or("stay", false);
    position_ = context.state<std::int64_t>("position");
    next_ = position_.get();
  }
  Poll next_tuple(SpoutCollector& out) override {
    if (next_ == end_) return stays_ ? Poll::idle : Poll::done;
    constexpr std::int64_t prime = 1'000'003;
    out.emit_tracked(next_, next_ * prime % keys_, next_ / keys_);
    ++next_;
    return Poll::more;
  }
  void snapshot(std::uint64_t /*checkpoint*/) override { position_.set(next_); }

  State<std::int64_t> position_;
  std::int64_t keys_ = 0;
  std::int64_t end_ = 0;
  std::int64_t next_ = 0;
  bool stays_ = false;
};
BULKHEAD_SPOUT(Laps, "laps", "key", "lap");

/// Keeps `bytes` for each key that cannot be compressed, and that tell their key and lap. It ends
/// the topology if they are not those of the lap before, and `finish` counts the right and wrong
/// ones.
class Hoard : public Bolt {
  void prepare(Context& context) override {
    context_ = &context;
    size_ = context.config().get<std::size_t>("bytes");
    laps_ = context.config().get<std::int64_t>("laps");
    hoard_ =
        context.keyed_state<std::string>("hoard", context.config().get_or("ttl", milliseconds()));
  }
  void execute(const Tuple& input, Collector& /*out*/) override {
    const auto key = input.get<std::int64_t>("key");
    const auto lap = input.get<std::int64_t>("lap");
    if (hoard_.get() != (lap == 0 ? "" : content(key, lap - 1)))
      context_->fail_topology("the state of key " + std::to_string(key) + " is wrong");
    hoard_.set(content(key, lap));
  }
  void finish(Collector& out) override {
    std::int64_t right = 0;
    std::int64_t wrong = 0;
    hoard_.for_each([&](const Tuple& key, const std::string& value) {
      ++(value == content(key.get<std::int64_t>(0), laps_ - 1) ? right : wrong);
    });
    out.emit(right, wrong);
  }

  [[nodiscard]] std::string content(std::int64_t key, std::int64_t lap) const {
    std::uint64_t word = key * laps_ + lap + 1;
    std::string bytes(size_, '\0');
    for (std::size_t at = 0; at + sizeof word <= size_; at += sizeof word) {
      word = (word ^ word >> 31) * 0x9e3779b97f4a7c15;
      std::memcpy(&bytes[at], &word, sizeof word);
    }
    return bytes;
  }

  Context* context_ = nullptr;
  KeyedState<std::string> hoard_;
  std::size_t size_ = 0;
  std::int64_t laps_ = 0;
};
BULKHEAD_BOLT(Hoard, "hoard", "right", "wrong");

}  // namespace
