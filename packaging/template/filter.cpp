#include <bulkhead/bulkhead.hpp>
#include <cctype>

/// Puts each line in capitals, and drops empty ones.
class Shout : public bulkhead::Bolt {
 public:
  void prepare(bulkhead::Context& context) override {
    suffix_ = context.config().get<std::string>("suffix");
  }

  void execute(const bulkhead::Tuple& input, bulkhead::Collector& out) override {
    auto line = input.get<std::string>("line");
    if (line.empty()) return;
    for (char& c : line) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
    out.emit(line + suffix_);
  }

 private:
  std::string suffix_;
};
BULKHEAD_BOLT(Shout, "shout", "line");
BULKHEAD_CONFIG(Shout, "suffix", "string", "");
