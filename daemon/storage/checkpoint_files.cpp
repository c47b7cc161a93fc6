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

std::string frame_for(std::span<const std::string> parts) {
  std::uint64_t size = 0;
  for (const std::string& part : parts) size += part.size();
  // The length counts too, so that a stretch of zeros is no checkpoint.
  auto sum =
      static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(&size), sizeof size));
  for (const std::string& part : parts)
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(part.data()), part.size());
  std::string frame(frame_size, '\0');
  std::memcpy(frame.data(), &size, sizeof size);
  std::memcpy(&frame[sizeof size], &sum, sizeof sum);
  return frame;
}

/// Returns the new size of the file.
std::uint64_t write_synced(const posix::Descriptor& file, std::string pending,
                           const std::vector<std::string>& parts, const fs::path& name) {
  pending += frame_for(parts);
  for (const std::string& part : parts) {
    if (pending.size() + part.size() < (256 << 10)) {
      pending += part;
      continue;
    }
    posix::write_all(file, std::exchange(pending, {}), name);
    posix::write_all(file, part, name);
  }
  posix::write_all(file, pending, name);
  if (fdatasync(file.get()) != 0) posix::throw_errno("cannot sync " + name.string());
  return lseek(file.get(), 0, SEEK_CUR);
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
  whole_size_ = 0;
  for (size_ = line.size(); size_ + frame_size <= end;) {
    const std::string frame = read_up_to(file, frame_size, path);
    std::uint64_t size = 0;
    std::memcpy(&size, frame.data(), sizeof size);
    if (size > end - size_ - frame_size) break;
    const std::string checkpoint = read_up_to(file, size, path);
    if (frame_for({&checkpoint, 1}) != frame) break;
    take(checkpoint);
    size_ += frame_size + size;
    if (whole_size_ == 0) whole_size_ = size_;
  }
  if (whole_size_ == 0) return false;
  number_ = number;
  can_append_ = size_ == end;
  if (!can_append_) {
    warn_(fmt::format(
        "{} is torn or damaged from byte {} of {}; going on from the last sound checkpoint",
        path.string(), size_, end));
  }
  return true;
}

bool CheckpointFiles::wants_whole() const {
  return !can_append_ || size_ - whole_size_ > std::max(2 * whole_size_, least_changes);
}

void CheckpointFiles::write(const std::vector<std::string>& parts, bool whole) {
  if (whole) {
    begin_file(parts);
    return;
  }
  const fs::path path = path_of(number_);
  const posix::Descriptor file = posix::open_file(path, O_WRONLY | O_APPEND);
  try {
    if (std::cmp_not_equal(lseek(file.get(), 0, SEEK_END), size_)) fs::resize_file(path, size_);
    size_ = write_synced(file, {}, parts, path);
  } catch (const std::system_error&) {
    std::error_code tried_again_above;
    fs::resize_file(path, size_, tried_again_above);
    throw;
  }
}

void CheckpointFiles::begin_file(const std::vector<std::string>& parts) {
  const std::vector<std::uint64_t> old = numbers();
  const std::uint64_t number = old.empty() ? 1 : old.front() + 1;
  const fs::path partial = folder_ / "checkpoint.new";
  std::error_code ignored;
  try {
    whole_size_ = size_ = write_synced(posix::open_file(partial, O_WRONLY | O_CREAT | O_TRUNC),
                                       std::string(first_line), parts, partial);
  } catch (const std::system_error&) {
    fs::remove(partial, ignored);
    throw;
  }
  fs::rename(partial, path_of(number));
  posix::sync(folder_);
  if (old.empty()) posix::sync(folder_.parent_path());
  for (const std::uint64_t other : old) {
    if (other != number_) fs::remove(path_of(other), ignored);
  }
  number_ = number;
  can_append_ = true;
}

}  // namespace bulkhead::storage
