// The spout `file-lines`.
#include <algorithm>
#include <bulkhead/bulkhead.hpp>
#include <chrono>
#include <map>

#include "line_reader.hpp"
#include "open_inputs.hpp"

namespace bulkhead::builtins {

class FileLines : public Spout {
 public:
  void open(Context& context) override {
    context_ = &context;
    const Config& config = context.config();
    if (context.task_count() > 1)
      throw Error("each task would read the whole file; set parallelism: 1");
    follow_ = config.get_or("follow", false);
    tries_ = config.get_or("tries", 3U);
    if (config.get<std::string>("path") == "-") {
      file_ = std::make_unique<File>("stdin", context.standard_input(), nullptr);
      follow_ = false;
    } else {
      file_ =
          std::make_unique<File>(config.get<std::filesystem::path>("path"), O_RDONLY | O_NONBLOCK);
    }
    if (S_ISDIR(file_->status().st_mode)) throw Error(file_->name() + " is a folder");
    input_ = std::make_unique<OpenInput>(context.topology(), file_->status());

    const auto longest = config.get<std::size_t>("topology.limit.tuple-bytes");
    reader_ = std::make_unique<LineReader>(longest, [this, longest](std::uint64_t number) {
      context_->give_up(place(number) + ": it is over the limit tuple-bytes=" +
                        std::to_string(longest) + "; raise it with --limit tuple-bytes=N");
    });
  }

  Poll next_tuple(SpoutCollector& out) override {
    if (!retries_.empty() && Clock::now() >= retries_.begin()->first) {
      retry(retries_.extract(retries_.begin()).mapped(), out);
      return Poll::more;
    }
    // Failed lines wait in memory, so no more are read while there are many.
    if (retries_.size() >= most_waiting) return Poll::idle;
    std::optional<std::string_view> text = reader_->next();
    if (!text && !ended_) {
      const LineReader::Filled filled = reader_->fill(*file_);
      if (filled == LineReader::Filled::some) return Poll::more;
      if (filled == LineReader::Filled::nothing_yet || follow_) return Poll::idle;
      ended_ = true;
      text = reader_->rest();
    }
    if (!text) return retries_.empty() ? Poll::done : Poll::idle;
    out.emit_tracked(remember(*text), *text);
    return Poll::more;
  }

  void ack(std::uint64_t id) override { forget(id); }

  void fail_with(std::uint64_t id, const Failure& failure) override {
    Line& line = lines_[id];
    // A timeout tells of an outage, and not of a bad record.
    if (!failure.timed_out) ++line.failures;
    line.reason = failure.timed_out
                      ? ""
                      : '"' + std::string(failure.component) + "\": " + std::string(failure.reason);
    const auto delay = std::chrono::milliseconds(10) * (1 << std::min(line.failures, 10U));
    retries_.emplace(is_spent(line) ? Clock::now() : Clock::now() + delay, id);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::size_t most_waiting = 10'000;

  struct Line {
    LineReader::Block block;
    std::string_view text;
    std::uint64_t number = 0;
    unsigned failures = 0;
    std::string reason;
  };

  std::uint64_t remember(std::string_view text) {
    if (free_.empty()) {
      free_.push_back(lines_.size());
      lines_.emplace_back();
    }
    const std::uint64_t id = free_.back();
    free_.pop_back();
    Line& line = lines_[id];
    // A slot keeps its block until it is used again, which saves counting references for each line.
    if (line.block != reader_->block()) line.block = reader_->block();
    line.text = text;
    line.number = reader_->line_number();
    line.failures = 0;
    return id;
  }

  void forget(std::uint64_t id) {
    if (lines_[id].block != reader_->block()) lines_[id].block.reset();
    free_.push_back(id);
  }

  [[nodiscard]] bool is_spent(const Line& line) const {
    return line.failures >= tries_ && !line.reason.empty();
  }

  void retry(std::uint64_t id, SpoutCollector& out) {
    const Line& line = lines_[id];
    if (!is_spent(line)) {
      out.emit_tracked(id, line.text);
      return;
    }
    if (out.subscribed("failed")) {
      out.stream("failed").emit(line.text, line.reason);
    } else {
      context_->give_up(place(line.number) + " after " + std::to_string(line.failures) +
                        " tries, the last failed by " + line.reason);
    }
    forget(id);
  }

  [[nodiscard]] std::string place(std::uint64_t number) const {
    return "line " + std::to_string(number) + " of " + file_->name();
  }

  Context* context_ = nullptr;
  bool follow_ = false;
  unsigned tries_ = 0;
  std::unique_ptr<File> file_;
  std::unique_ptr<OpenInput> input_;
  std::unique_ptr<LineReader> reader_;
  bool ended_ = false;
  std::vector<Line> lines_;  ///< by the id that they are emitted with
  std::vector<std::uint64_t> free_;
  std::multimap<Clock::time_point, std::uint64_t> retries_;
};
BULKHEAD_SPOUT(FileLines, "file-lines", "line");
BULKHEAD_STREAM(FileLines, "failed", "line", "reason");
BULKHEAD_CONFIG(FileLines, "path", "path");
BULKHEAD_CONFIG(FileLines, "follow", "bool", "false");
BULKHEAD_CONFIG(FileLines, "tries", "integer", "3");

}  // namespace bulkhead::builtins
