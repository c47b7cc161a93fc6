// Logs the active context at every point where it could be wrong.
#include <bulkhead/bulkhead.hpp>
#include <thread>

namespace {

class ContextProbe : public bulkhead::Bolt {
 public:
  ~ContextProbe() override { tell("destroyed"); }

 private:
  void prepare(bulkhead::Context& context) override {
    context_ = &context;
    tell("prepared");
    std::thread([this] { tell("on its thread"); }).join();
  }

  void execute(const bulkhead::Tuple& input, bulkhead::Collector& out) override {
    tell("before the emit");
    if (context_->config().get_or("throws", false)) throw std::runtime_error("as asked");
    out.forward(input);
    tell("after the emit");
    try {
      out.emit(1, 2, 3);
    } catch (const bulkhead::Error&) {
      tell("after a refused emit");
    }
  }

  void finish(bulkhead::Collector& /*out*/) override { tell("finished"); }
  void cleanup() override { tell("cleaned up"); }

  void tell(const std::string& when) const {
    const bulkhead::ActiveContext now = context_->active();
    std::string text = when + " as";
    for (const auto part : {now.topology, now.linker_namespace, now.component, now.call})
      text.append("|").append(part);
    context_->log().info(text);
  }

  bulkhead::Context* context_ = nullptr;
};
BULKHEAD_BOLT(ContextProbe, "context-probe", "n");

}  // namespace
