// The spout that most test topologies start with.
#include <bulkhead/bulkhead.hpp>
#include <fstream>

/// Emits 0 to `count` - 1, tracked, and is then done, or idle if `stay` is set. It waits for the
/// file `gate` first, after creating the file `arrive`. With a count of -1 it never ends.
class Numbers : public bulkhead::Spout {
 public:
  void open(bulkhead::Context& context) override {
    const bulkhead::Config& config = context.config();
    context_ = &context;
    count_ = config.get_or<std::int64_t>("count", 1);
    stay_ = config.get_or("stay", false);
    gate_ = config.get_or<std::string>("gate", "");
    if (config.has("arrive")) std::ofstream(config.get<std::string>("arrive")) << '\n';
  }

  bulkhead::Poll next_tuple(bulkhead::SpoutCollector& out) override {
    if (!gate_.empty() && !std::filesystem::exists(gate_)) return bulkhead::Poll::idle;
    if (next_ == count_) return stay_ ? bulkhead::Poll::idle : bulkhead::Poll::done;
    out.emit_tracked(next_, next_);
    ++next_;
    return count_ < 0 ? bulkhead::Poll::idle : bulkhead::Poll::more;
  }

  void fail_with(std::uint64_t id, const bulkhead::Failure& failure) override {
    context_->log().warn(std::to_string(id) + " failed in " + std::string(failure.component) +
                         ": " + std::string(failure.reason));
  }

 private:
  bulkhead::Context* context_ = nullptr;
  std::int64_t count_ = 0;
  std::int64_t next_ = 0;
  bool stay_ = false;
  std::string gate_;
};
BULKHEAD_SPOUT(Numbers, "numbers", "n");
