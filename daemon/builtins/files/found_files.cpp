#include "found_files.hpp"

namespace bulkhead::builtins {

namespace fs = std::filesystem;

std::shared_ptr<File> FoundFile::open() const {
  return open_file ? open_file : open_if_there(location.empty() ? path : location, status.id);
}

bool is_older(const FoundFile* a, const FoundFile* b) {
  // Within one tick of the clock, the higher number is the older file.
  return std::tie(a->status.stamp.modified, b->location) <
         std::tie(b->status.stamp.modified, a->location);
}

FoundFile& FoundFiles::add(const std::string& path, const FileStatus& status) {
  const auto [first, end] = by_inode_.equal_range(status.id.inode);
  const auto known = std::find_if(
      first, end, [&](const auto& entry) { return entry.second->status.id == status.id; });
  FoundFile* file = known != end ? known->second : nullptr;
  if (file == nullptr) {
    file = &files_.emplace_back(FoundFile{path, status});
    by_inode_.emplace(status.id.inode, file);
  }
  by_path_[path] = file;
  return *file;
}

void FoundFiles::add_folder(const std::string& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string& path = entry->path();
    std::error_code gone;
    const FoundFile* known = at(path);
    if ((known != nullptr && !known->is_free()) || entry->is_symlink(gone)) continue;
    const auto status = FileStatus::of(path);
    if (!status || !status->is_regular()) continue;
    FoundFile& file = add(path, *status);
    file.location = path;
    for (const std::string& original : originals_of(path)) by_original_[original].insert(&file);
  }
  if (error && error != std::errc::no_such_file_or_directory && error != std::errc::not_a_directory)
    throw std::system_error(error, "cannot read the folder " + folder);
}

FoundFile* FoundFiles::at(const std::string& path) const {
  const auto found = by_path_.find(path);
  return found != by_path_.end() ? found->second : nullptr;
}

std::vector<FoundFile*> FoundFiles::with_inode(const FileStatus::Id& id) const {
  std::vector<FoundFile*> files;
  for (auto [entry, end] = by_inode_.equal_range(id.inode); entry != end; ++entry) {
    const bool is_first = entry->second->status.id.device == id.device;
    files.insert(is_first ? files.begin() : files.end(), entry->second);
  }
  return files;
}

std::vector<FoundFile*> FoundFiles::rotated_from(const std::string& location) const {
  const auto found = by_original_.find(location);
  if (found == by_original_.end()) return {};
  std::vector<FoundFile*> files(found->second.begin(), found->second.end());
  std::ranges::sort(files, is_older);
  return files;
}

}  // namespace bulkhead::builtins
