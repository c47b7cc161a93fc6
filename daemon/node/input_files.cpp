#include "daemon/node/input_files.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <nlohmann/json.hpp>

namespace bulkhead::node {

namespace fs = std::filesystem;

InputFiles::Entry InputFiles::look_at(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {path};
  const std::int64_t changed = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
  return {path, status.st_ino, S_ISDIR(status.st_mode) ? changed : status.st_size};
}

InputFiles InputFiles::at(const std::vector<posix::PathPattern>& patterns,
                          const config::Masks& masks) {
  InputFiles files;
  for (const posix::PathPattern& pattern : patterns) {
    const posix::PathPattern::Listing found = pattern.list();
    for (const std::string& path : found.paths) {
      const Entry entry = look_at(path);
      if (entry.inode != 0) files.entries_.push_back(entry);
    }
    if (std::error_code unreadable;
        pattern.is_literal() && fs::is_regular_file(pattern.text(), unreadable))
      continue;
    // Only its folder tells of a file that matches later, and is deleted once it has been read.
    for (const std::string& folder : found.folders) files.entries_.push_back(look_at(folder));
  }
  for (Entry& entry : files.entries_) entry.path = config::conceal(entry.path, masks);
  return files;
}

bool InputFiles::can_be_read_again(const config::Masks& masks) const {
  return std::ranges::all_of(entries_, [&](const Entry& before) {
    const Entry now = look_at(config::unconceal(before.path, masks));
    if (now.inode == 0 || now.inode != before.inode) return false;
    std::error_code gone_meanwhile;
    return fs::is_regular_file(now.path, gone_meanwhile) ? now.extent >= before.extent
                                                         : now.extent == before.extent;
  });
}

nlohmann::json InputFiles::encode() const {
  nlohmann::json written = nlohmann::json::array();
  for (const Entry& entry : entries_) {
    // As bytes, since a file's name need not be UTF-8.
    const std::vector<std::uint8_t> path(entry.path.begin(), entry.path.end());
    written.push_back({{"path", path}, {"inode", entry.inode}, {"extent", entry.extent}});
  }
  return written;
}

InputFiles InputFiles::decode(const nlohmann::json& written) {
  InputFiles files;
  for (const nlohmann::json& entry : written) {
    const auto path = entry.at("path").get<std::vector<std::uint8_t>>();
    files.entries_.push_back({{path.begin(), path.end()}, entry.at("inode"), entry.at("extent")});
  }
  return files;
}

}  // namespace bulkhead::node
