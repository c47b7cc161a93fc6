#include "part_file.hpp"

#include <cstdio>

namespace bulkhead::builtins {
namespace {

/// False if `to` exists.
bool rename_unless_taken(const File& file, const std::filesystem::path& to) {
  if (renameat2(AT_FDCWD, file.name().c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0)
    return true;
  if (errno == EEXIST) return false;
  // NFS and some other file systems lack that flag.
  if (errno != EINVAL) file.fail("cannot rename");
  if (FileStatus::of(to)) return false;
  std::filesystem::rename(file.name(), to);
  return true;
}

File create_with_folder(const std::filesystem::path& path) {
  std::error_code reported_by_open;
  std::filesystem::create_directories(path.parent_path(), reported_by_open);
  return {path, O_WRONLY | O_CREAT | O_TRUNC};
}

}  // namespace

void sync_names_in(const std::filesystem::path& folder) {
  const File opened(folder, O_RDONLY);
  if (fsync(opened.descriptor()) != 0 && errno != EINVAL) opened.fail("cannot sync");
}

bool PartFile::publish(const std::string& owner) const {
  const std::optional<FileStatus> status = FileStatus::of(hidden_path(owner));
  if (!status) return false;
  const File file(hidden_path(owner), O_WRONLY);
  if (status->stamp.size < length) {
    throw std::runtime_error(file.name() +
                             " is shorter than its checkpoint says; put it back, or "
                             "remove it to go on without its rows");
  }
  if (status->stamp.size > length || !trailer.empty()) {
    if (ftruncate(file.descriptor(), length) != 0) file.fail("cannot cut");
    errno = ENOSPC;
    if (pwrite(file.descriptor(), trailer.data(), trailer.size(), length) != std::ssize(trailer))
      file.fail("cannot write");
    if (fdatasync(file.descriptor()) != 0) file.fail("cannot sync");
  }
  // Another writer may have begun a file of that name in the same millisecond.
  std::filesystem::path name = path;
  while (!rename_unless_taken(file, name))
    name.replace_filename(name.stem().string() + '_' + name.extension().string());
  sync_names_in(path.parent_path());
  return true;
}

PartWriter::PartWriter(const std::filesystem::path& path, const std::string& owner, bool compresses)
    : part_{path},
      file_(create_with_folder(part_.hidden_path(owner))),
      gzip_(compresses ? std::make_unique<GzipEncoder>() : nullptr) {
  sync_names_in(path.parent_path());
}

void PartWriter::write() {
  if (!gzip_) {
    unwritten_ += rows_;
  } else if (!rows_.empty()) {
    gzip_->append(unwritten_, rows_);
    part_.trailer = gzip_->trailer();
  }
  rows_.clear();
  while (!unwritten_.empty()) {
    const ssize_t count = ::write(file_.descriptor(), unwritten_.data(), unwritten_.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) file_.fail("cannot write");
    unwritten_.erase(0, count);
    part_.length += count;
  }
}

void PartWriter::sync() {
  if (file_.status().is_deleted)
    throw std::system_error(ENOENT, std::generic_category(), "cannot sync " + file_.name());
  if (synced_length_ != part_.length && fdatasync(file_.descriptor()) != 0)
    file_.fail("cannot sync");
  synced_length_ = part_.length;
}

}  // namespace bulkhead::builtins
