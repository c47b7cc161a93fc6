// The bolt `log`.
#include "choice.hpp"
#include "rows.hpp"

namespace bulkhead::builtins {

class LogTuples : public Bolt {
 public:
  void prepare(Context& context) override {
    constexpr std::array levels{Level::info, Level::debug, Level::warn, Level::error};
    level_ = levels.at(choose(context.config(), "level", {"info", "debug", "warn", "error"}));
    log_ = &context.log();
  }

  void execute(const Tuple& input, Collector& /*out*/) override {
    std::string text;
    append_json(text, input);
    log_->write(level_, text);
  }

 private:
  const Log* log_ = nullptr;
  Level level_ = Level::info;
};
BULKHEAD_BOLT(LogTuples, "log");

}  // namespace bulkhead::builtins
