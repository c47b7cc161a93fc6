#include "tests/support/files.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <thread>

namespace bulkhead::test {

fs::path Folder::write(const fs::path& name, std::string_view content) const {
  fs::path file = path() / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

fs::path Folder::copy(const fs::path& file, const fs::path& name) const {
  fs::create_directories((path() / name).parent_path());
  fs::copy_file(file, path() / name, fs::copy_options::overwrite_existing);
  return path() / name;
}

fs::path Folder::fill(const fs::path& name, std::uint64_t size, int seed) const {
  fs::path file = write(name, std::to_string(seed));
  fs::resize_file(file, size);
  return file;
}

fs::path plugin(const std::string& name) {
  return fs::path(BULKHEAD_BUILD_DIR) / "tests/plugins" / name;
}

Strings preloading(const std::string& name) {
  return {"LD_PRELOAD=" + plugin(name).filename().string(),
          "LD_LIBRARY_PATH=" + plugin(name).parent_path().string()};
}

Strings with_failing_files(const fs::path& plan) {
  Strings wrapper = preloading("libfailing-files.so");
  wrapper.insert(wrapper.begin(), {"env", "FAULT_PLAN=" + plan.string()});
  return wrapper;
}

fs::path source_dir() { return BULKHEAD_SOURCE_DIR; }

std::string read_file(const fs::path& file) {
  std::ostringstream content;
  content << std::ifstream(file, std::ios::binary).rdbuf();
  return std::move(content).str();
}

void flip_a_bit(const fs::path& file, std::size_t offset) {
  std::string content = read_file(file);
  content.at(offset) ^= 1;
  fs::permissions(file, fs::perms::owner_write, fs::perm_options::add);
  std::ofstream(file, std::ios::binary) << content;
}

Strings files_below(const fs::path& folder) {
  Strings names;
  std::error_code changing;
  for (fs::recursive_directory_iterator at(folder, changing); at != fs::end(at);
       at.increment(changing)) {
    if (!at->is_directory(changing)) names.push_back(at->path().lexically_relative(folder));
  }
  std::ranges::sort(names);
  return names;
}

Strings lines_of(const std::string& text) {
  Strings lines;
  std::istringstream input(text);
  for (std::string line; std::getline(input, line);) lines.push_back(line);
  return lines;
}

Strings sorted_lines(const std::string& text) {
  Strings lines = lines_of(text);
  std::ranges::sort(lines);
  return lines;
}

Strings fenced_blocks(const std::string& page, const std::string& language) {
  const std::string fence = "```" + language + "\n";
  Strings blocks;
  for (auto at = page.find(fence); at != std::string::npos; at = page.find(fence, at)) {
    at += fence.size();
    blocks.push_back(page.substr(at, page.find("```", at) - at));
  }
  return blocks;
}

std::size_t count_of(std::string_view part, std::string_view text) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

bool eventually(const std::function<bool()>& condition, std::chrono::seconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

}  // namespace bulkhead::test
