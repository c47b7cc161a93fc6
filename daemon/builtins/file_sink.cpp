// The bolt `file-sink`.
#include <poll.h>
#include <sys/file.h>

#include <thread>

#include "file.hpp"
#include "isolation/posix/file_lock.hpp"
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
    written_ = context.state<Written>("written", {.disposable = true});
    tail_ = context.state<std::int64_t>("tail", {.disposable = true});
    if (is_stdout_) {
      file_ = std::make_unique<File>("stdout", context.standard_output(), nullptr);
    } else {
      open_file(path, replace);
    }
    if (is_exactly_once() && context.resumption() == Resumption::interrupted &&
        std::get<0>(written_.get()) != file_->name())
      abandoned_ = written_.get();
    if (!is_regular_ && is_exactly_once()) {
      context.log().warn(file_->name() + " cannot be cut back, so a failure repeats rows there");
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
  void snapshot(std::uint64_t /*checkpoint*/) override {
    sync();
    const struct stat status = file_->status();
    if (!is_regular_) return;
    written_.set({file_->name(), static_cast<std::int64_t>(status.st_ino), status.st_size});
    tail_.set(tail_hash(status.st_size));
  }
  void cleanup() override {
    if (!cut_to_ && !abandoned_) sync();
  }

 private:
  /// A path, its inode, and its length.
  using Written = std::tuple<std::string, std::int64_t, std::int64_t>;

  static constexpr std::size_t buffer_size = 64 << 10;
  static constexpr std::size_t tail_size = 64;
  static constexpr std::size_t writeback_size = 8 << 20;

  [[nodiscard]] bool is_exactly_once() const {
    return context_->config().get<std::string>("topology.guarantee") == "exactly-once";
  }

  void open_file(const std::filesystem::path& path, bool replace) {
    std::error_code reported_by_open;
    std::filesystem::create_directories(path.parent_path(), reported_by_open);
    file_ = std::make_unique<File>(path, O_WRONLY | O_CREAT | O_APPEND);
    const struct stat status = file_->status();
    is_regular_ = S_ISREG(status.st_mode);
    if (!is_regular_) return;
    readable_ = std::make_unique<File>(path, O_RDONLY);
    if (OpenInput::exists(context_->topology(), status)) {
      throw Error(file_->name() + " is also this topology's input");
    }
    lock_ = std::make_unique<posix::FileLock>(path, posix::FileLock::Wait::no);
    if (lock_->error() == EWOULDBLOCK) {
      throw Error(file_->name() + " is locked by another writer");
    }
    // A file's name has to last as its rows do.
    if (status.st_size == 0) fsync(File(path.parent_path(), O_RDONLY).descriptor());
    const off_t length = length_to_keep(status, replace);
    if (length < status.st_size) cut_to_ = length;
    // A last row that has no line end must not run into the first new one.
    if (length > 0 && end_of_last_row(length - 1, length) != length) rows_ = "\n";
  }

  off_t length_to_keep(const struct stat& status, bool replace) {
    const auto [path, inode, length] = written_.get();
    if (path != file_->name()) return replace ? 0 : status.st_size;
    const Resumption resumption = context_->resumption();
    if (inode != static_cast<std::int64_t>(status.st_ino)) return status.st_size;
    if (status.st_size < length || (tail_.get() != 0 && tail_.get() != tail_hash(length))) {
      context_->log().warn(file_->name() +
                           " has been cut or rewritten since the checkpoint, so it lacks rows from "
                           "before; new rows are added to what it holds");
      return status.st_size;
    }
    if (resumption == Resumption::stopped) return status.st_size;
    // What came after the checkpoint will come again.
    if (is_exactly_once() || (replace && resumption == Resumption::finished)) return length;
    return resumption == Resumption::finished ? status.st_size
                                              : end_of_last_row(length, status.st_size);
  }

  /// The place after the last line end between the two, or else `from`.
  [[nodiscard]] off_t end_of_last_row(off_t from, off_t to) const {
    while (to > from) {
      const std::string block = bytes_before(to, std::min<off_t>(to - from, buffer_size));
      to -= static_cast<off_t>(block.size());
      if (const std::size_t at = block.rfind('\n'); at != std::string::npos)
        return to + static_cast<off_t>(at) + 1;
    }
    return from;
  }

  /// FNV-1a of the last bytes before `end`, which tells the file from one that was rewritten.
  [[nodiscard]] std::int64_t tail_hash(off_t end) const {
    std::uint32_t hash = 2166136261;
    for (const unsigned char byte : bytes_before(end, tail_size)) hash = (hash ^ byte) * 16777619;
    return hash;
  }

  /// Fewer than `size` only at the start of the file.
  [[nodiscard]] std::string bytes_before(off_t end, std::size_t size) const {
    std::string bytes(std::min<std::size_t>(end, size), '\0');
    const off_t start = end - static_cast<off_t>(bytes.size());
    if (pread(readable_->descriptor(), bytes.data(), bytes.size(), start) < 0)
      readable_->fail("cannot read");
    return bytes;
  }

  /// The rows that followed the checkpoint under an earlier `path` will come again, to this one.
  static void cut_back(const Written& earlier) {
    const auto& [path, inode, length] = earlier;
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || std::cmp_not_equal(status.st_ino, inode) ||
        status.st_size <= length)
      return;
    const File file(path, O_WRONLY);
    // Somebody else is writing it now.
    if (flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0) return;
    if (ftruncate(file.descriptor(), length) != 0 || fdatasync(file.descriptor()) != 0)
      file.fail("cannot cut");
  }

  /// Waits out every error but a closed pipe: a full disk says nothing against a record.
  void write_rows() {
    // Not in `prepare`, since a version that fails to start must leave the file as it was.
    if (const auto earlier = std::exchange(abandoned_, std::nullopt)) cut_back(*earlier);
    if (const auto length = std::exchange(cut_to_, std::nullopt)) {
      if (ftruncate(file_->descriptor(), *length) != 0) file_->fail("cannot cut");
      unsynced_ = true;
    }
    unsynced_ = unsynced_ || !rows_.empty();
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
        troubled = true;
        const std::string reason =
            "cannot write " + file_->name() + ": " + std::generic_category().message(errno);
        if (context_->stop_requested()) {
          rows_.erase(0, rows_.size() - left.size());
          throw Error(reason);
        }
        context_->set_trouble(reason + "; waiting to try again");
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
      }
    }
    if (troubled) context_->set_trouble("");
    unsent_ += rows_.size();
    // The disk then works while more rows are made, and a checkpoint finds little left to sync.
    if (is_regular_ && unsent_ >= writeback_size) {
      sync_file_range(file_->descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
      unsent_ = 0;
    }
    rows_.clear();
  }

  void sync() {
    write_rows();
    if (is_regular_ && std::exchange(unsynced_, false) && fdatasync(file_->descriptor()) != 0)
      file_->fail("cannot sync");
  }

  Context* context_ = nullptr;
  void (*append_)(std::string&, const Tuple&) = nullptr;
  std::unique_ptr<File> file_;
  std::unique_ptr<File> readable_;  ///< the same, if it is a regular file
  std::unique_ptr<posix::FileLock> lock_;
  std::string rows_;
  std::size_t unsent_ = 0;  ///< bytes written since the disk was last given any
  bool is_stdout_ = false;
  bool is_regular_ = false;
  bool write_posted_ = false;
  bool closed_ = false;
  bool unsynced_ = true;
  std::optional<off_t> cut_to_;
  std::optional<Written> abandoned_;
  State<Written> written_;
  State<std::int64_t> tail_;  ///< the `tail_hash` at that length, or 0 if it is not known
};
BULKHEAD_BOLT(FileSink, "file-sink");
BULKHEAD_CONFIG(FileSink, "path", "path");
BULKHEAD_CONFIG(FileSink, "format", "tsv|jsonl", "tsv");
BULKHEAD_CONFIG(FileSink, "mode", "append|replace", "append");

}  // namespace bulkhead::builtins
