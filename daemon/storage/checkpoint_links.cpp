#include "daemon/storage/checkpoint_links.hpp"

#include <fstream>

#include "daemon/storage/state_layout.hpp"
#include "isolation/posix/descriptor.hpp"

namespace bulkhead::storage {
namespace {

namespace fs = std::filesystem;

/// Empty if there is none. Their numbers all have the same length.
fs::path newest_checkpoints_in(const fs::path& folder) {
  fs::path newest;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (file.filename().string().starts_with(layout::checkpoints)) newest = std::max(newest, file);
  }
  return newest;
}

/// Copies on a file system that has no hard links.
void link_or_copy(const fs::path& file, const fs::path& folder) {
  std::error_code cannot_link;
  fs::create_hard_link(file, folder / file.filename(), cannot_link);
  if (cannot_link) fs::copy_file(file, folder / file.filename());
}

}  // namespace

void link_checkpoints(const fs::path& from, const fs::path& to) {
  if (fs::exists(from / layout::head)) fs::copy_file(from / layout::head, to / layout::head);
  const fs::path newest = newest_checkpoints_in(from);
  if (newest.empty()) {
    if (fs::exists(from / layout::savepoint)) link_or_copy(from / layout::savepoint, to);
    return;
  }
  const std::uint64_t size = linked_size_in(from).value_or(fs::file_size(newest));
  const fs::path note = to / layout::linked_size;
  posix::write_all(posix::open_file(note, O_WRONLY | O_CREAT), std::to_string(size), note);
  link_or_copy(newest, to);
  link_saved_databases(from, to);
}

std::optional<std::uint64_t> linked_size_in(const fs::path& folder) {
  std::uint64_t size = 0;
  if (std::ifstream(folder / layout::linked_size) >> size) return size;
  return std::nullopt;
}

void unshare_checkpoints(const fs::path& folder) {
  const auto size = linked_size_in(folder);
  if (!size) return;
  const fs::path shared = newest_checkpoints_in(folder);
  const fs::path own = posix::partial_name_of(shared);
  fs::copy_file(shared, own);
  fs::resize_file(own, std::min(*size, fs::file_size(own)));
  fs::rename(own, shared);
  fs::remove(folder / layout::linked_size);
}

void link_saved_databases(const fs::path& from, const fs::path& to) {
  if (!fs::exists(from / layout::disk)) return;
  fs::create_directory(to / layout::disk);
  for (const fs::path& database : fs::directory_iterator(from / layout::disk)) {
    if (!database.filename().string().starts_with(layout::saved_database)) continue;
    const fs::path copy = to / layout::disk / database.filename();
    fs::create_directory(copy);
    for (const fs::path& file : fs::directory_iterator(database)) link_or_copy(file, copy);
  }
}

void sync_below(const fs::path& folder) {
  for (const fs::path& path : fs::recursive_directory_iterator(folder)) posix::sync(path);
  posix::sync(folder);
}

}  // namespace bulkhead::storage
