#include "input_file.hpp"

namespace bulkhead::builtins {
namespace {

constexpr std::size_t head_size = 1024;

std::size_t longest_line(const Context& context) {
  return context.config().get<std::size_t>("topology.limit.tuple-bytes");
}

}  // namespace

InputFile::InputFile(Context& context, std::unique_ptr<File> file, const std::string& name,
                     const Bookmark* bookmark)
    : reader(longest_line(context),
             [this, &context](std::uint64_t number) {
               context.give_up(place(number) + ": it is over the limit tuple-bytes=" +
                               std::to_string(longest_line(context)) +
                               "; raise it with --limit tuple-bytes=N");
             }),
      file_(std::move(file)),
      name_(name),
      source_(context.source(name)),
      inode_(file_->status().st_ino),
      birth_(file_->birth()),
      regular_(S_ISREG(file_->status().st_mode) && name != "stdin"),
      guard_(context.topology(), file_->status()) {
  if (S_ISDIR(file_->status().st_mode)) throw Error(name + " is a folder");
  if (bookmark == nullptr || !regular_ ||
      std::cmp_less(file_->status().st_size, bookmark->offset) ||
      read_head(bookmark->head.size()) != bookmark->head)
    return;
  if (lseek(file_->descriptor(), bookmark->offset, SEEK_SET) < 0) file_->fail("cannot seek in");
  reader.resume(bookmark->offset, bookmark->line);
  head_ = bookmark->head;
  fits_bookmark_ = true;
}

std::string InputFile::place(std::uint64_t line) const {
  return "line " + std::to_string(line) + " of " + name_;
}

std::string InputFile::read_head(std::size_t size) const {
  std::string head(size, '\0');
  head.resize(std::max<ssize_t>(0, pread(file_->descriptor(), head.data(), size, 0)));
  return head;
}

bool InputFile::was_truncated() const {
  return regular_ && (std::cmp_less(file_->status().st_size, reader.bytes_read()) ||
                      read_head(head_.size()) != head_);
}

std::unique_ptr<File> InputFile::start_over() {
  if (lseek(file_->descriptor(), 0, SEEK_SET) < 0) file_->fail("cannot seek in");
  obsolete = true;
  return std::move(file_);
}

LineReader::Filled InputFile::fill() {
  const LineReader::Filled filled = reader.fill(*file_);
  const std::size_t wanted = std::min<std::uint64_t>(head_size, reader.bytes_read());
  if (regular_ && head_.size() < wanted) head_ = read_head(wanted);
  return filled;
}

void InputFile::close() { file_.reset(); }

}  // namespace bulkhead::builtins
