// Components that fail or are slow when a file says so.
#include <bulkhead/bulkhead.hpp>
#include <thread>

namespace {

using namespace bulkhead;

bool is_there(const std::string& file) { return !file.empty() && std::filesystem::exists(file); }

/// Passes its input on. It cannot start while the file `closed` exists, fails all lines while
/// `away` does, waits while `stuck` does, and fails lines that start with `refuse`. Each takes
/// `pause`.
class Gate : public Bolt {
  void prepare(Context& context) override {
    const Config& config = context.config();
    if (is_there(config.get_or<std::string>("closed", ""))) throw Error("cannot connect");
    away_ = config.get_or<std::string>("away", "");
    stuck_ = config.get_or<std::string>("stuck", "");
    refuse_ = config.get_or<std::string>("refuse", "");
    pause_ = config.get_or("pause", std::chrono::milliseconds());
    context_ = &context;
  }

  void execute(const Tuple& input, Collector& out) override {
    const auto line = input.get<std::string_view>(0);
    if (is_there(away_)) throw Error("connection refused");
    if (!refuse_.empty() && line.starts_with(refuse_)) throw Error("no " + std::string(line));
    if (is_there(stuck_)) context_->log().info("stuck");
    while (is_there(stuck_) && !context_->stop_requested())
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    std::this_thread::sleep_for(pause_);
    out.emit(line);
  }

  Context* context_ = nullptr;
  std::string away_;
  std::string stuck_;
  std::string refuse_;
  std::chrono::milliseconds pause_{};
};
BULKHEAD_BOLT(Gate, "gate", "line");

/// Puts a running count, which it keeps in state, after each line.
class Numbered : public Bolt {
  void prepare(Context& context) override { count_ = context.state<std::int64_t>("count"); }
  void execute(const Tuple& input, Collector& out) override {
    count_.set(count_.get() + 1);
    out.emit(input.get<std::string>(0) + ' ' + std::to_string(count_.get()));
  }

  State<std::int64_t> count_;
};
BULKHEAD_BOLT(Numbered, "numbered", "line");

/// Each task emits "TASK:N" under the id N, for N below 5, and leaves retries to the worker. With
/// `reject`, it makes a dead letter of its record 3 in place of emitting it.
class Shards : public Spout {
  void open(Context& context) override {
    context.declare_rewinding();
    retries_ = Retries::enable(context);
    next_ = context.state<std::uint64_t>("next");
    task_ = context.task_index();
    rejects_ = context.config().get_or("reject", false);
  }

  Poll next_tuple(SpoutCollector& out) override {
    const std::uint64_t id = next_.get();
    if (id == 5) return Poll::done;
    const std::string line = std::to_string(task_) + ':' + std::to_string(id);
    if (rejects_ && id == 3) {
      retries_.dead_letter({}, id, "rejected", line);
    } else {
      out.emit_tracked(id, line);
    }
    next_.set(id + 1);
    return Poll::more;
  }

  void fail(std::uint64_t /*id*/) override { throw Error("the worker was to retry it"); }

  Retries retries_;
  State<std::uint64_t> next_;
  std::size_t task_ = 0;
  bool rejects_ = false;
};
BULKHEAD_SPOUT(Shards, "shards", "line");

}  // namespace
