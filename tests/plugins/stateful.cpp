// Components with state, and the groupings that need code.
#include <bulkhead/bulkhead.hpp>
#include <csignal>
#include <fstream>
#include <thread>

extern "C" const char* zlibVersion();

namespace {

using namespace bulkhead;

struct Total {
  std::int64_t count = 0;
  std::int64_t sum = 0;
};

}  // namespace

template <>
struct bulkhead::Serializer<Total> {
  static constexpr const char* name = "total";
  static std::tuple<std::int64_t, std::int64_t> save(const Total& it) { return {it.count, it.sum}; }
  static Total load(std::tuple<std::int64_t, std::int64_t> it) {
    return {std::get<0>(it), std::get<1>(it)};
  }
};

namespace {

/// Reads a line as a number, and gives it a key. It pauses after each `stride` lines.
class Keyed : public Bolt {
  void prepare(Context& context) override {
    context.log().info(std::string("library ") + zlibVersion());
    stride_ = context.config().get_or("stride", 0);
    pause_ = context.config().get_or("pause", std::chrono::milliseconds(1));
    if (context.config().get_or("broken", false)) throw Error("as asked");
    fragile_ = context.config().get_or("fragile", false);
  }

  void execute(const Tuple& input, Collector& out) override {
    const auto line = input.get<std::string>("line");
    if (line == "crash" || fragile_) std::raise(SIGSEGV);
    const std::int64_t n = std::stoll(line);
    if (stride_ > 0 && n % stride_ == 0) std::this_thread::sleep_for(pause_);
    out.emit(n % 100, n);
  }

  int stride_ = 0;
  std::chrono::milliseconds pause_{};
  bool fragile_ = false;
};
BULKHEAD_BOLT(Keyed, "keyed", "key", "n");

/// Emits each number with its key's count and sum so far.
class Summing : public Bolt {
  void prepare(Context& context) override {
    if (context.config().get_or("retyped", false)) context.keyed_state<std::string>("total");
    total_ = context.keyed_state<Total>("total");
  }

  void execute(const Tuple& input, Collector& out) override {
    const auto n = input.get<std::int64_t>("n");
    const Total total{total_.get().count + 1, total_.get().sum + n};
    total_.set(total);
    out.emit(n, total.count, total.sum);
  }

  KeyedState<Total> total_;
};
BULKHEAD_BOLT(Summing, "summing", "n", "count", "sum");

/// Adds its mark to its state, unless that was the last one, and writes the state to "marks" in its
/// folder. It fails to start while the folder has a file "broken-MARK".
class Lineage : public Bolt {
  void prepare(Context& context) override {
    const auto mark = context.config().get<std::string>("mark");
    const auto folder = context.config().get<std::filesystem::path>("folder");
    if (std::filesystem::exists(folder / ("broken-" + mark))) throw Error("as asked");
    auto state = context.state<std::string>("marks");
    std::string marks = state.get();
    if (marks.empty() || marks.substr(marks.rfind(' ', marks.size() - 2) + 1) != mark + ' ')
      marks += mark + ' ';
    state.set(marks);
    std::ofstream(folder / "marks") << marks;
  }
  void execute(const Tuple& /*input*/, Collector& /*out*/) override {}
};
BULKHEAD_BOLT(Lineage, "lineage");

class Forgetful : public Bolt {
  void execute(const Tuple& /*input*/, Collector& /*out*/) override {}
  void finish(Collector& /*out*/) override {}
};
BULKHEAD_BOLT(Forgetful, "forgetful");

/// Emits the number of its inputs when it finishes.
class FinalCount : public bulkhead::Bolt {
  void prepare(bulkhead::Context& context) override {
    count_ = context.state<std::int64_t>("count");
  }
  void execute(const bulkhead::Tuple& /*input*/, Collector& /*out*/) override {
    count_.set(count_.get() + 1);
  }
  void finish(Collector& out) override { out.emit(count_.get()); }

  bulkhead::State<std::int64_t> count_;
};
BULKHEAD_BOLT(FinalCount, "final-count", "count");

/// Counts the numbers in each ten, as times.
class Tens : public WindowedBolt {
  Windowing prepare_windows(Context& context) override {
    const auto idle = context.config().get<std::chrono::milliseconds>("idle");
    return Windowing::tumbling(std::chrono::milliseconds(10)).event_time("n", {}, idle);
  }
  void execute_window(const Window& window, Collector& out) override {
    out.emit(window.start_time(), window.size());
  }
};
BULKHEAD_BOLT(Tens, "tens", "start", "count");

/// Sends each number to that task of the bolt "whose".
class Aim : public Bolt {
  void prepare(Context& context) override { tasks_ = context.tasks_of("whose"); }
  void execute(const Tuple& input, Collector& out) override {
    out.direct(tasks_.at(input.get<int>(0))).forward(input);
  }

  std::vector<std::size_t> tasks_;
};
BULKHEAD_BOLT(Aim, "aim", "n");

class Whose : public Bolt {
  void prepare(Context& context) override { index_ = context.task_index(); }
  void execute(const Tuple& input, Collector& out) override { out.emit(input.get(0), index_); }

  std::size_t index_ = 0;
};
BULKHEAD_BOLT(Whose, "whose", "n", "task");

class Shifted : public Grouping {
  void prepare(Context& context) override { by_ = context.config().get<int>("by"); }
  void choose(const Tuple& tuple, Targets& targets) override {
    targets.add(tuple.get<int>(0) + by_);
  }

  int by_ = 0;
};
BULKHEAD_GROUPING(Shifted, "shifted");

}  // namespace
