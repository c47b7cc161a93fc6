// The spout `file-lines`.
#include "input_set.hpp"

namespace bulkhead::builtins {

class FileLines : public Spout {
 public:
  void open(Context& context) override {
    context.declare_rewinding();
    Retries::enable(context, context.config().get_or("tries", 0U));
    inputs_ = std::make_unique<InputSet>(context);
  }

  [[gnu::flatten]] Poll next_tuple(SpoutCollector& out) override {
    if (const auto line = inputs_->next()) {
      const InputFile& file = *line->file;
      out.emit_tracked_at({file.source(), file.reader.line_number()}, remember(file), line->text);
      return Poll::more;
    }
    if (inputs_->has_files_waiting()) return Poll::more;
    return inputs_->has_ended() ? Poll::done : Poll::idle;
  }

  [[gnu::flatten]] void ack(std::uint64_t id) override {
    lines_[id].file = nullptr;
    free_.push_back(id);
  }

  void snapshot(std::uint64_t /*checkpoint*/) override {
    InputSet::Unsettled earliest;
    for (const Line& line : lines_) {
      if (line.file == nullptr) continue;
      const std::pair place(line.offset, line.number - 1);
      auto& known = earliest.emplace(line.file, place).first->second;
      known = std::min(known, place);
    }
    inputs_->save_bookmarks(earliest);
  }

 private:
  struct Line {
    const InputFile* file = nullptr;  ///< null while the slot is free
    std::uint64_t offset = 0;
    std::uint64_t number = 0;
  };

  std::uint64_t remember(const InputFile& file) {
    if (free_.empty()) {
      free_.push_back(lines_.size());
      lines_.emplace_back();
    }
    const std::uint64_t id = free_.back();
    free_.pop_back();
    lines_[id] = {&file, file.reader.line_offset(), file.reader.line_number()};
    return id;
  }

  std::unique_ptr<InputSet> inputs_;
  std::vector<Line> lines_;  ///< by the id that they are emitted with
  std::vector<std::uint64_t> free_;
};
BULKHEAD_SPOUT(FileLines, "file-lines", "line");
BULKHEAD_STREAM(FileLines, "failed", "line", "reason");
BULKHEAD_CONFIG(FileLines, "path", "path");
BULKHEAD_CONFIG(FileLines, "follow", "bool", "false");
BULKHEAD_CONFIG(FileLines, "tries", "integer?");

}  // namespace bulkhead::builtins
