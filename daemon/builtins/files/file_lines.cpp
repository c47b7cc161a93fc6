// The built-in spout `file-lines`, which emits the lines of files or of stdin.
#include "file_reader.hpp"
#include "restore_check.hpp"
#include "stream_reader.hpp"

namespace bulkhead::builtins {

class FileLines : public Spout {
 public:
  void open(Context& context) override {
    context_ = &context;
    const Config& config = context.config();
    context.declare_rewinding();
    Retries::enable(context, config.get_or("tries", 0U));
    bookmarks_ = std::make_unique<Bookmarks>(context);
    reads_stream_ = context.state<bool>("reads-stream", {.disposable = true});

    const auto written = config.get<std::string>("path");
    path_ = config.get<std::filesystem::path>("path");
    follows_ = config.get<bool>("follow") && written != "-";
    if (written != "-" && !StreamReader::is_stream(path_)) {
      open_files(written);
    } else if (context.task_index() > 0) {
      follows_ = false;
    } else {
      open_stream(written == "-"
                      ? std::make_unique<File>("stdin", context.standard_input(), nullptr)
                      : std::make_unique<File>(path_, O_RDONLY | O_NONBLOCK));
    }
  }

  [[gnu::flatten]] Poll next_tuple(SpoutCollector& out) override {
    std::optional<std::string_view> text;
    if (current_ != nullptr) text = current_->reader.next();
    if (!text) [[unlikely]] {
      const std::optional<Line> line = read_on();
      if (!line) return poll_without_line();
      // By members, so that the usual result above can stay in registers.
      text.emplace(line->text.data(), line->text.size());
    }
    out.emit_tracked_at({current_->source, current_->reader.line_number()}, remember(), *text);
    return Poll::more;
  }

  [[gnu::flatten]] void ack(std::uint64_t id) override {
    open_lines_[id].key = 0;
    free_.push_back(id);
  }

  void snapshot(std::uint64_t /*checkpoint*/) override {
    if (!files_) return;
    FileTracker::OpenLines earliest;
    for (const OpenLine& line : open_lines_) {
      if (line.key == 0) continue;
      const std::pair<std::int64_t, std::int64_t> place(line.offset, line.number - 1);
      auto& known = earliest.emplace(line.key, place).first->second;
      known = std::min(known, place);
    }
    files_->save_bookmarks(earliest);
  }

 private:
  struct OpenLine {
    Bookmarks::Key key = 0;  ///< 0 while the slot is free, and for a stream
    std::uint64_t offset = 0;
    std::uint64_t number = 0;
  };

  void open_files(const std::string& written) {
    ScanSettings settings{{detail::view(context_->raw().data_folder), written}, follows_};
    for (const std::string& pattern : exclusions()) settings.pattern.exclude(pattern);
    const Bookmarks::FirstRead earlier = bookmarks_->first_read();
    if (starts_from_savepoint(*context_)) {
      settings.saved_path = earlier.path;
      settings.saved_folder_change = bookmarks_->folder_change();
    }
    const bool goes_on = earlier.path == path_ || !settings.saved_path.empty();
    settings.first_read = goes_on ? earlier.time : file_time_now();
    bookmarks_->save({path_, settings.first_read});
    files_ = std::make_unique<FileReader>(*context_, std::move(settings), *bookmarks_);
    reads_stream_.set(false);
  }

  [[nodiscard]] std::vector<std::string> exclusions() const {
    const Config& config = context_->config();
    const Type type = config.get_or("exclude", Value()).type();
    if (type != Type::null && type != Type::list) return {config.get<std::string>("exclude")};
    return config.get_or("exclude", std::vector<std::string>());
  }

  void open_stream(std::unique_ptr<File> file) {
    if (reads_stream_.get() && context_->resumption() == Resumption::interrupted &&
        context_->config().get<std::string>("topology.guarantee") == "exactly-once") {
      throw Error(
          "exactly-once must re-read its input from the last checkpoint, which a pipe does not "
          "allow; read a file, or set `guarantee: at-least-once`");
    }
    if (starts_from_savepoint(*context_) && reads_stream_.get())
      note_input_in_doubt(*context_, file->name() + " cannot be read a second time");
    stream_ = std::make_unique<StreamReader>(*context_, std::move(file), follows_);
    reads_stream_.set(true);
  }

  [[gnu::noinline]] std::optional<Line> read_on() {
    std::optional<Line> line;
    if (files_) line = files_->read_on();
    if (!line && files_ && !stream_ && follows_ && context_->task_index() == 0 &&
        files_->has_found_a_stream())
      open_stream(std::make_unique<File>(path_, O_RDONLY | O_NONBLOCK));
    if (!line && stream_) line = stream_->read_on();
    current_ = line ? line->from : nullptr;
    return line;
  }

  [[gnu::noinline]] Poll poll_without_line() {
    if (files_ && files_->is_busy()) return Poll::more;
    if (files_ && files_->is_waiting()) return Poll::idle;
    if (stream_ && !stream_->has_ended()) {
      stream_->sleep();
    } else if (follows_ && files_) {
      files_->sleep();
    } else if (!follows_) {
      return Poll::done;
    }
    return Poll::idle;
  }

  std::uint64_t remember() {
    if (free_.empty()) {
      free_.push_back(open_lines_.size());
      open_lines_.emplace_back();
    }
    const std::uint64_t id = free_.back();
    free_.pop_back();
    open_lines_[id] = {current_->key, current_->reader.line_offset(),
                       current_->reader.line_number()};
    return id;
  }

  LineSource* current_ = nullptr;
  std::vector<OpenLine> open_lines_;  ///< by the id that they are emitted with
  std::vector<std::uint64_t> free_;
  Context* context_ = nullptr;
  std::string path_;
  bool follows_ = false;
  std::unique_ptr<Bookmarks> bookmarks_;
  State<bool> reads_stream_;
  std::unique_ptr<FileReader> files_;
  std::unique_ptr<StreamReader> stream_;
};
BULKHEAD_SPOUT(FileLines, "file-lines", "line");
BULKHEAD_STREAM(FileLines, "failed", "line", "reason");
BULKHEAD_CONFIG(FileLines, "path", "path");
BULKHEAD_CONFIG(FileLines, "exclude", "any?");
BULKHEAD_CONFIG(FileLines, "follow", "bool", "false");
BULKHEAD_CONFIG(FileLines, "tries", "integer?");

}  // namespace bulkhead::builtins
