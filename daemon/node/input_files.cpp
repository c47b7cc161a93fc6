#include "daemon/node/input_files.hpp"

#include <zlib.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "daemon/node/file_facts.hpp"

namespace bulkhead::node {

namespace fs = std::filesystem;

namespace {

constexpr std::int64_t sample_size = 4096;

/// Of the first bytes, and of the last ones before `end`. Null if there are none to be read.
std::optional<std::uint32_t> checksum_of_ends(const std::string& path, std::int64_t end) {
  if (end == 0) return std::nullopt;
  const std::int64_t size = std::min(end, sample_size);
  std::string ends(2 * size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(ends.data(), size).seekg(end - size).read(&ends[size], size)) return std::nullopt;
  return crc32_z(0, reinterpret_cast<const Bytef*>(ends.data()), ends.size());
}

}  // namespace

InputFiles::Entry InputFiles::look_at(const std::string& path) {
  const FileFacts file = FileFacts::of(path);
  if (!file.is_regular) return {path, file.inode, file.birth, file.modified, file.modified};
  return {path,      file.inode,    file.birth,
          file.size, file.modified, checksum_of_ends(path, file.size)};
}

bool InputFiles::follow(Entry& entry, const std::string& path) {
  const FileFacts file = FileFacts::of(path);
  if (file.inode == 0 || file.inode != entry.inode) return false;
  if (entry.birth != 0 && file.birth != entry.birth) return false;
  if (!file.is_regular) return file.modified == entry.extent;
  if (file.size == entry.extent && file.modified == entry.modified) return true;
  // In this order, a cut between the two looks is seen too.
  const std::optional<std::uint32_t> next = checksum_of_ends(path, file.size);
  // An empty file has no text by which to tell that it has only grown.
  if (!entry.checksum || entry.checksum != checksum_of_ends(path, entry.extent)) return false;
  entry = {entry.path, file.inode, file.birth, file.size, file.modified, next};
  return true;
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

bool InputFiles::can_be_read_again(const config::Masks& masks) {
  return std::ranges::all_of(
      entries_, [&](Entry& entry) { return follow(entry, config::unconceal(entry.path, masks)); });
}

nlohmann::json InputFiles::encode() const {
  nlohmann::json written = nlohmann::json::array();
  for (const Entry& entry : entries_) {
    // As bytes, since a file's name need not be UTF-8.
    const std::vector<std::uint8_t> path(entry.path.begin(), entry.path.end());
    written.push_back({{"path", path},
                       {"inode", entry.inode},
                       {"birth", entry.birth},
                       {"extent", entry.extent},
                       {"modified", entry.modified}});
    if (entry.checksum) written.back()["checksum"] = *entry.checksum;
  }
  return written;
}

InputFiles InputFiles::decode(const nlohmann::json& written) {
  InputFiles files;
  for (const nlohmann::json& entry : written) {
    const auto path = entry.at("path").get<std::vector<std::uint8_t>>();
    files.entries_.push_back({{path.begin(), path.end()},
                              entry.at("inode"),
                              entry.value("birth", std::int64_t{0}),
                              entry.at("extent"),
                              entry.value("modified", std::int64_t{0})});
    if (entry.contains("checksum"))
      files.entries_.back().checksum = entry["checksum"].get<std::uint32_t>();
  }
  return files;
}

}  // namespace bulkhead::node
