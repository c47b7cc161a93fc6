// The output of file-sink without `roll`: it appends to a single file.
#include <poll.h>

#include "file_outputs.hpp"
#include "gzip_encoder.hpp"
#include "open_inputs.hpp"
#include "output_recovery.hpp"
#include "wait_out.hpp"

namespace bulkhead::builtins {
namespace {

class GrowingFile : public Bolt {
 public:
  GrowingFile(std::string path, RowFormat format)
      : path_(std::move(path)),
        format_(std::move(format)),
        gzip_(format_.is_compressed() ? std::make_unique<GzipEncoder>() : nullptr),
        header_(gzip_ ? gzip_->member(format_.header()) : format_.header()) {}

  void prepare(Context& context) override {
    context_ = &context;
    is_stdout_ = context.config().get<std::string>("path") == "-";
    has_checkpoints_ = context.resumption() != Resumption::fresh;
    recovery_ = std::make_unique<OutputRecovery>(context, path_);
    if (is_stdout_) {
      file_ = std::make_unique<File>("stdout", context.standard_output(), nullptr);
    } else {
      open_file(path_);
    }
    if (regular_) {
      const std::int64_t length = recovery_->length_to_keep(*regular_, format_);
      if (length > 0) check_start_of_file();
      if (length < file_->status().stamp.size) cut_to_ = length;
      go_on_from(length);
    }
    if (!regular_ && recovery_->is_exactly_once() &&
        context.resumption() == Resumption::interrupted) {
      context.log().warn(
          file_->name() +
          " cannot be truncated to the checkpoint, so the rows since then may be repeated in it");
    }
  }

  void execute(const Tuple& input, Collector& /*out*/) override {
    std::string& rows = gzip_ ? uncompressed_ : rows_;
    format_.append(rows, input);
    if (rows.size() >= buffer_size) {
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
    has_checkpoints_ = true;
    if (!regular_) return;
    recovery_->save(*regular_);
    snapshot_length_ = regular_->status().stamp.size;
  }
  void committed(std::uint64_t /*checkpoint*/) override { committed_length_ = snapshot_length_; }
  void cleanup() override {
    if (!cut_to_ && !recovery_->has_earlier_file()) sync();
  }

 private:
  static constexpr std::size_t buffer_size = 64 << 10;
  static constexpr std::size_t writeback_size = 8 << 20;

  /// If it throws, the file that was open stays so.
  void open_file(const std::filesystem::path& path) {
    std::error_code reported_by_open;
    std::filesystem::create_directories(path.parent_path(), reported_by_open);
    auto file = std::make_unique<File>(path, O_WRONLY | O_CREAT | O_APPEND);
    const FileStatus status = file->status();
    if (status.is_regular() && OpenInputs::include(context_->topology(), status.id, path))
      throw Error(
          file->name() +
          " is also this topology's input; write elsewhere, or have file-lines `exclude` it");
    auto regular = status.is_regular() ? std::make_unique<OutputFile>(*file) : nullptr;
    // A file's name has to last as its rows do.
    if (regular && status.stamp.size == 0) fsync(File(path.parent_path(), O_RDONLY).descriptor());
    regular_ = std::move(regular);
    file_ = std::move(file);
    id_ = status.id;
    location_ = file_->location();
  }

  void check_start_of_file() const {
    const bool is_compressed = regular_->first_bytes(2) == "\x1f\x8b";
    if (!gzip_ && is_compressed)
      throw Error(path_ + " is compressed, so rows can be added to it only with compress: gzip");
    if (gzip_ && !is_compressed)
      throw Error(path_ + " is not compressed, so compressed rows cannot be added to it");
    if (!format_.header().empty() && regular_->first_bytes(header_.size()) != header_)
      context_->log().warn(path_ + " does not start with the header of the rows that are added");
  }

  void go_on_from(std::int64_t length) {
    needs_header_ = length == 0;
    length_ = length;
    snapshot_length_ = length;
    committed_length_ = length;
    // A last row that has no line end must not run into the first new one.
    if (!gzip_ && length > 0 && regular_->end_of_last_row(length - 1, length) != length)
      rows_.insert(0, "\n");
  }

  /// Goes on in a new file if this one has been renamed or deleted. Throws std::system_error.
  void follow_path() {
    if (!regular_) return;
    const std::string path = file_->name();
    const auto named = FileStatus::at(AT_FDCWD, path.c_str());
    if (named && named->id == id_) {
      if (named->stamp.size < length_) {
        context_->log().warn(path + " was truncated; rows that were written just then may be lost");
        go_on_from(named->stamp.size);
      }
      return;
    }
    // A file that was renamed first has been handed on, as to a compressor.
    const bool is_lost = file_->status().is_deleted && file_->location() == location_;
    std::string unacked =
        is_lost && has_checkpoints_ ? regular_->bytes_from(committed_length_) : "";
    if (committed_length_ == 0 && unacked.starts_with(header_)) unacked.erase(0, header_.size());
    if (!is_lost && fdatasync(file_->descriptor()) != 0) file_->fail("cannot sync");
    open_file(path);
    rows_.insert(0, unacked);
    if (regular_) {
      recovery_->note_new_file(*regular_);
      go_on_from(file_->status().stamp.size);
    }
    if (!is_lost) {
      context_->log().info(path + " was renamed; rows go to a new file of that name");
    } else {
      context_->log().warn(
          path + " was deleted or replaced; rows go to a new file of that name" +
          (unacked.empty() ? "" : ", which repeats those since the last checkpoint"));
    }
  }

  /// Waits out every error but a closed pipe: a full disk says nothing against a record.
  void write_rows() {
    // Not in `prepare`, since a version that fails to start must leave the file as it was.
    if (recovery_->has_earlier_file()) recovery_->cut_earlier_file();
    if (const auto length = std::exchange(cut_to_, std::nullopt)) regular_->cut(*length);
    static std::mutex stdout_mutex;
    std::unique_lock lock(stdout_mutex, std::defer_lock);
    if (is_stdout_) lock.lock();
    if (!uncompressed_.empty()) rows_ += gzip_->member(std::exchange(uncompressed_, {}));
    wait_out_errors(*context_, [this] {
      follow_path();
      if (std::exchange(needs_header_, false)) rows_.insert(0, header_);
      send_rows();
    });
    // The disk then works while more rows are made, and a checkpoint finds little left to sync.
    if (regular_ && unsent_ >= writeback_size) {
      sync_file_range(file_->descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
      unsent_ = 0;
    }
  }

  /// Takes what it has written out of `rows_`, also if it throws.
  void send_rows() {
    while (!rows_.empty() && !closed_) {
      const ssize_t count = write(file_->descriptor(), rows_.data(), rows_.size());
      if (count >= 0) {
        rows_.erase(0, count);
        length_ += count;
        unsent_ += count;
        unsynced_ = true;
      } else if (errno == EPIPE) {
        closed_ = true;
        context_->request_finish();
      } else if (errno == EAGAIN || errno == EINTR) {
        pollfd request{file_->descriptor(), POLLOUT, 0};
        poll(&request, 1, -1);
      } else {
        file_->fail("cannot write");
      }
    }
    rows_.clear();
  }

  void sync() {
    write_rows();
    if (regular_ && std::exchange(unsynced_, false) && fdatasync(file_->descriptor()) != 0)
      file_->fail("cannot sync");
  }

  std::string path_;
  RowFormat format_;
  std::unique_ptr<GzipEncoder> gzip_;  ///< each write is a member, so the file is whole after it
  std::string header_;                 ///< as it is in the file
  bool needs_header_ = true;
  Context* context_ = nullptr;
  std::unique_ptr<File> file_;
  std::unique_ptr<OutputFile> regular_;  ///< the same, if it is a regular file
  FileStatus::Id id_;
  std::string location_;
  std::int64_t length_ = 0;  ///< as far as its own writes tell
  std::int64_t snapshot_length_ = 0;
  std::int64_t committed_length_ = 0;
  std::unique_ptr<OutputRecovery> recovery_;
  std::string uncompressed_;
  std::string rows_;
  std::size_t unsent_ = 0;  ///< bytes written since the disk was last given any
  bool is_stdout_ = false;
  bool write_posted_ = false;
  bool closed_ = false;
  bool unsynced_ = true;
  bool has_checkpoints_ = false;  ///< without them, a row is acked as it is written
  std::optional<std::int64_t> cut_to_;
};

}  // namespace

std::unique_ptr<Bolt> make_growing_file(std::string path, RowFormat format) {
  return std::make_unique<GrowingFile>(std::move(path), std::move(format));
}

}  // namespace bulkhead::builtins
