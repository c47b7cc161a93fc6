#include "daemon/storage/checkpoint_files.hpp"

#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace bulkhead::storage {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view file_prefix = "checkpoints-";
constexpr std::string_view magic = "bulkhead checkpoints ";
constexpr std::string_view first_line = "bulkhead checkpoints 1\n";
constexpr std::size_t frame_size = 12;
/// Below this, changes are not worth a new file.
constexpr std::uint64_t least_changes = 1 << 20;

std::uint32_t add_to_sum(std::uint32_t sum, std::string_view bytes) {
  return crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.begin()), bytes.size());
}

/// `sum` is the CRC of the checkpoint's bytes.
std::string frame_for(std::uint64_t size, std::uint32_t sum) {
  std::string frame(frame_size, '\0');
  std::memcpy(frame.data(), &size, sizeof size);
  // The length counts too, so that a stretch of zeros is no checkpoint.
  const std::uint32_t both =
      crc32_combine(add_to_sum(0, {frame.data(), sizeof size}), sum, static_cast<z_off_t>(size));
  std::memcpy(&frame[sizeof size], &both, sizeof both);
  return frame;
}

/// Shorter only at the end of the file.
std::string read_up_to(const posix::Descriptor& file, std::size_t size, const fs::path& name) {
  std::string bytes(size, '\0');
  std::size_t have = 0;
  while (const std::size_t count = posix::read_some(file, std::span(bytes).subspan(have), name))
    have += count;
  bytes.resize(have);
  return bytes;
}

}  // namespace

CheckpointFiles::CheckpointFiles(fs::path folder, Warn warn)
    : folder_(std::move(folder)),
      warn_(std::move(warn)),
      lock_(posix::open_file(folder_, O_RDONLY | O_DIRECTORY)) {
  posix::checked(TEMP_FAILURE_RETRY(flock(lock_.get(), LOCK_EX)), "cannot lock the checkpoints");
}

CheckpointFiles::~CheckpointFiles() {
  if (!draft_.file) return;
  std::error_code left_for_the_next_start;
  if (draft_.is_full) {
    fs::remove(draft_.path, left_for_the_next_start);
  } else {
    fs::resize_file(draft_.path, draft_.frame_at, left_for_the_next_start);
  }
}

fs::path CheckpointFiles::path_of(std::uint64_t number) const {
  return folder_ / fmt::format("{}{:08}", file_prefix, number);
}

/// The newest first.
std::vector<std::uint64_t> CheckpointFiles::numbers() const {
  std::vector<std::uint64_t> all;
  for (const fs::path& path : fs::directory_iterator(folder_)) {
    const std::string name = path.filename();
    std::uint64_t number = 0;
    if (name.starts_with(file_prefix))
      std::from_chars(&name[file_prefix.size()], &name[name.size()], number);
    if (number > 0 && path == path_of(number)) all.push_back(number);
  }
  std::ranges::sort(all, std::greater());
  return all;
}

void CheckpointFiles::read(const std::function<void(std::string_view)>& take) {
  const std::vector<std::uint64_t> all = numbers();
  for (const std::uint64_t number : all) {
    if (read_file(number, take)) {
      can_append_ = can_append_ && number == all.front();
      return;
    }
    warn_(path_of(number).string() + " is damaged from its start, and is passed over");
  }
  if (all.empty()) return;
  throw std::runtime_error("no checkpoint in " + folder_.string() +
                           " is undamaged\n  put a copy back, or start with --fresh");
}

bool CheckpointFiles::read_file(std::uint64_t number,
                                const std::function<void(std::string_view)>& take) {
  const fs::path path = path_of(number);
  const posix::Descriptor file = posix::open_file(path);
  const std::uint64_t end = fs::file_size(path);
  const std::string line = read_up_to(file, first_line.size(), path);
  if (line != first_line) {
    if (!line.starts_with(magic) || line.size() <= magic.size() || line[magic.size()] <= '1' ||
        line[magic.size()] > '9')
      return false;
    throw std::runtime_error(path.string() +
                             " has a newer format than this release reads; upgrade Bulkhead");
  }
  full_size_ = 0;
  for (size_ = line.size(); size_ + frame_size <= end;) {
    const std::string frame = read_up_to(file, frame_size, path);
    std::uint64_t size = 0;
    std::memcpy(&size, frame.data(), sizeof size);
    if (size > end - size_ - frame_size) break;
    const std::string checkpoint = read_up_to(file, size, path);
    if (frame_for(checkpoint.size(), add_to_sum(0, checkpoint)) != frame) break;
    take(checkpoint);
    size_ += frame_size + size;
    if (full_size_ == 0) full_size_ = size_;
  }
  if (full_size_ == 0) return false;
  number_ = number;
  can_append_ = size_ == end;
  if (!can_append_) {
    warn_(fmt::format(
        "{} is torn or damaged from byte {} of {}; going on from the last sound checkpoint",
        path.string(), size_, end));
  }
  return true;
}

bool CheckpointFiles::wants_full() const {
  return !can_append_ || size_ - full_size_ > std::max(2 * full_size_, least_changes);
}

void CheckpointFiles::Draft::write_at(std::uint64_t offset, std::string_view bytes) const {
  posix::checked(lseek(file.get(), static_cast<off_t>(offset), SEEK_SET), "cannot seek");
  posix::write_all(file, bytes, path);
}

void CheckpointFiles::begin(bool full) {
  draft_ = {};
  draft_.is_full = full;
  draft_.path = full ? folder_ / "checkpoint.new" : path_of(number_);
  draft_.frame_at = full ? first_line.size() : size_;
  draft_.file = posix::open_file(draft_.path, full ? O_WRONLY | O_CREAT | O_TRUNC : O_WRONLY);
  if (full) draft_.write_at(0, first_line);
  draft_.write_at(draft_.frame_at, std::string(frame_size, '\0'));
}

void CheckpointFiles::append(std::string_view bytes) {
  if (bytes.empty()) return;
  draft_.write_at(draft_.frame_at + frame_size + draft_.size, bytes);
  draft_.size += bytes.size();
  draft_.sum = add_to_sum(draft_.sum, bytes);
}

void CheckpointFiles::commit() {
  draft_.write_at(draft_.frame_at, frame_for(draft_.size, draft_.sum));
  if (fdatasync(draft_.file.get()) != 0) posix::throw_errno("cannot sync " + draft_.path.string());
  size_ = draft_.frame_at + frame_size + draft_.size;
  if (draft_.is_full) adopt_new_file();
  draft_ = {};
}

void CheckpointFiles::adopt_new_file() {
  const std::vector<std::uint64_t> old = numbers();
  const std::uint64_t number = old.empty() ? 1 : old.front() + 1;
  full_size_ = size_;
  fs::rename(draft_.path, path_of(number));
  posix::sync(folder_);
  if (old.empty()) posix::sync(folder_.parent_path());
  std::error_code ignored;
  for (const std::uint64_t other : old) {
    if (other != number_) fs::remove(path_of(other), ignored);
  }
  number_ = number;
  can_append_ = true;
}

}  // namespace bulkhead::storage
