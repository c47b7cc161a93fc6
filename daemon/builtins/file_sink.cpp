// The bolt `file-sink`.
#include <poll.h>
#include <sys/file.h>

#include <thread>

#include "file.hpp"
#include "open_inputs.hpp"
#include "rows.hpp"

namespace bulkhead::builtins {

class FileSink : public Bolt {
 public:
  void prepare(Context& context) override {
    context_ = &context;
    append_ = context.config().get<std::string>("format") == "tsv" ? append_tsv : append_json;
    const bool replace = context.config().get<std::string>("mode") == "replace";

    std::string path = context.config().get<std::filesystem::path>("path");
    constexpr std::string_view marker = "{task}";
    if (const std::size_t at = path.rfind(marker); at != std::string::npos) {
      path.replace(at, marker.size(), std::to_string(context.task_index()));
    } else if (context.task_count() > 1) {
      throw Error("several tasks cannot write one file; put {task} in path, or set parallelism: 1");
    }
    is_stdout_ = context.config().get<std::string>("path") == "-";
    if (is_stdout_) {
      file_ = std::make_unique<File>("stdout", context.standard_output(), nullptr);
    } else {
      open_file(path, replace);
    }
  }

  void execute(const Tuple& input, Collector& /*out*/) override {
    append_(rows_, input);
    rows_ += '\n';
    if (rows_.size() >= buffer_size) {
      write_rows();
    } else if (!std::exchange(write_posted_, true)) {
      // This runs as soon as the thread has done the tuples at hand, so no row waits for more.
      context_->post([this](Collector&) {
        write_posted_ = false;
        write_rows();
      });
    }
  }

  void flush(Collector& /*out*/) override { write_rows(); }
  void finish(Collector& /*out*/) override { sync(); }
  void snapshot(std::uint64_t /*checkpoint*/) override { sync(); }
  void cleanup() override {
    if (!must_empty_) sync();
  }

 private:
  static constexpr std::size_t buffer_size = 64 << 10;

  void open_file(const std::filesystem::path& path, bool replace) {
    std::error_code reported_by_open;
    std::filesystem::create_directories(path.parent_path(), reported_by_open);
    file_ = std::make_unique<File>(path, O_WRONLY | O_CREAT | O_APPEND);
    const struct stat status = file_->status();
    is_regular_ = S_ISREG(status.st_mode);
    if (!is_regular_) return;
    if (OpenInput::exists(context_->topology(), status)) {
      throw Error(file_->name() + " is also this topology's input");
    }
    if (flock(file_->descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw Error(file_->name() + " is locked by another writer");
    }
    must_empty_ = replace;
    // A last row that has no line end must not run into the first new one.
    char last = '\n';
    if (!replace && status.st_size > 0 &&
        pread(File(path, O_RDONLY).descriptor(), &last, 1, status.st_size - 1) == 1 &&
        last != '\n') {
      rows_ = "\n";
    }
  }

  /// Waits out every error but a closed pipe: a full disk says nothing against a record.
  void write_rows() {
    // Not in `prepare`, since a version that fails to start must leave the file as it was.
    if (std::exchange(must_empty_, false) && ftruncate(file_->descriptor(), 0) != 0)
      file_->fail("cannot empty");
    static std::mutex stdout_mutex;
    std::unique_lock lock(stdout_mutex, std::defer_lock);
    if (is_stdout_) lock.lock();
    bool troubled = false;
    for (std::string_view left = rows_; !left.empty() && !closed_;) {
      const ssize_t count = write(file_->descriptor(), left.data(), left.size());
      if (count >= 0) {
        left.remove_prefix(count);
      } else if (errno == EPIPE) {
        closed_ = true;
        context_->request_finish();
      } else if (errno == EAGAIN || errno == EINTR) {
        pollfd request{file_->descriptor(), POLLOUT, 0};
        poll(&request, 1, -1);
      } else {
        if (!std::exchange(troubled, true)) {
          context_->log().error("cannot write " + file_->name() + ": " +
                                std::generic_category().message(errno) + "; waiting to try again");
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
      }
    }
    if (troubled) context_->log().info("writing " + file_->name() + " again");
    rows_.clear();
  }

  void sync() {
    write_rows();
    if (is_regular_ && fdatasync(file_->descriptor()) != 0) file_->fail("cannot sync");
  }

  Context* context_ = nullptr;
  void (*append_)(std::string&, const Tuple&) = nullptr;
  std::unique_ptr<File> file_;
  std::string rows_;
  bool is_stdout_ = false;
  bool is_regular_ = false;
  bool write_posted_ = false;
  bool closed_ = false;
  bool must_empty_ = false;
};
BULKHEAD_BOLT(FileSink, "file-sink");
BULKHEAD_CONFIG(FileSink, "path", "path");
BULKHEAD_CONFIG(FileSink, "format", "tsv|jsonl", "tsv");
BULKHEAD_CONFIG(FileSink, "mode", "append|replace", "append");

}  // namespace bulkhead::builtins
