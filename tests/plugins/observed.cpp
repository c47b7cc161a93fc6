// Bolts for an operator to watch and to limit.
#include <unistd.h>

#include <bulkhead/bulkhead.hpp>
#include <thread>

/// Logs each number once at every level, counts it, and passes it on. It writes `raw` to
/// descriptor 2.
class Chatter : public bulkhead::Bolt {
  void prepare(bulkhead::Context& context) override { context_ = &context; }

  void execute(const bulkhead::Tuple& input, bulkhead::Collector& out) override {
    const auto n = input.get<std::int64_t>("n");
    context_->log().debug("d" + std::to_string(n));
    context_->log().info("i" + std::to_string(n));
    context_->log().warn("w" + std::to_string(n));
    context_->log().error("e" + std::to_string(n));
    if (context_->config().has("raw"))
      dprintf(STDERR_FILENO, "%s\n", context_->config().get<std::string>("raw").c_str());
    context_->counter("lines.seen").add(1);
    context_->gauge("last").set(static_cast<double>(n));
    out.emit(n, context_->config().get_or<std::string>("text", ""));
  }

  bulkhead::Context* context_ = nullptr;
};
BULKHEAD_BOLT(Chatter, "chatter", "n", "text");

/// Logs `lines` numbered lines of a kilobyte, and then crashes if `crash` is set.
class Flood : public bulkhead::Bolt {
  void prepare(bulkhead::Context& context) override { context_ = &context; }

  void execute(const bulkhead::Tuple& /*input*/, bulkhead::Collector& /*out*/) override {
    const auto lines = context_->config().get<std::int64_t>("lines");
    for (std::int64_t i = 0; i < lines; ++i)
      context_->log().info(std::string(1000, '.') + std::to_string(i));
    if (context_->config().get_or("crash", false)) std::abort();
  }

  bulkhead::Context* context_ = nullptr;
};
BULKHEAD_BOLT(Flood, "flood");

/// Passes each number on, after `sleep` milliseconds and with `keep` more MiB in use.
class Costly : public bulkhead::Bolt {
  void prepare(bulkhead::Context& context) override {
    sleep_ = std::chrono::milliseconds(context.config().get_or<std::int64_t>("sleep", 0));
    keep_ = context.config().get_or<std::int64_t>("keep", 0) << 20;
  }

  void execute(const bulkhead::Tuple& input, bulkhead::Collector& out) override {
    std::this_thread::sleep_for(sleep_);
    if (keep_ > 0) kept_.emplace_back(keep_, 'x');
    out.emit(input.get<std::int64_t>("n"));
  }

  std::chrono::milliseconds sleep_{};
  std::size_t keep_ = 0;
  std::vector<std::string> kept_;
};
BULKHEAD_BOLT(Costly, "costly", "n");
