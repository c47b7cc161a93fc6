#include <algorithm>
#include <bulkhead/bulkhead.hpp>
#include <cctype>

/// Emits each run of characters between blanks.
class Words : public bulkhead::Bolt {
 public:
  void execute(const bulkhead::Tuple& input, bulkhead::Collector& out) override {
    const auto is_blank = [](unsigned char c) { return std::isspace(c) != 0; };
    const auto line = input.get<std::string_view>("line");
    for (const char* at = line.begin(); at != line.end();) {
      const char* word = std::find_if_not(at, line.end(), is_blank);
      at = std::find_if(word, line.end(), is_blank);
      if (at != word) out.emit(std::string_view(word, at - word));
    }
  }
};
BULKHEAD_BOLT(Words, "words", "word");

/// Counts its share of the words, and emits the totals when the input ends.
class Tally : public bulkhead::Bolt {
 public:
  void prepare(bulkhead::Context& context) override {
    totals_ = context.keyed_state<std::int64_t>("totals");
    log_ = &context.log();
  }

  void execute(const bulkhead::Tuple& /*input*/, bulkhead::Collector& /*out*/) override {
    totals_.set(totals_.get() + 1);
  }

  void finish(bulkhead::Collector& out) override {
    int distinct = 0;
    totals_.for_each([&](const bulkhead::Tuple& key, std::int64_t total) {
      out.emit(key.get<std::string_view>("word"), total);
      ++distinct;
    });
    log_->info("counted " + std::to_string(distinct) + " distinct words");
  }

 private:
  bulkhead::KeyedState<std::int64_t> totals_;
  const bulkhead::Log* log_ = nullptr;
};
BULKHEAD_BOLT(Tally, "tally", "word", "count");
