// Files and text for tests.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "isolation/posix/scratch_folder.hpp"

namespace bulkhead::test {

namespace fs = std::filesystem;
using Strings = std::vector<std::string>;

/// A temporary folder, with a space in its path.
class Folder : public posix::ScratchFolder {
 public:
  Folder() : ScratchFolder(fs::temp_directory_path() / "bulkhead test-") {}

  fs::path operator/(const fs::path& name) const { return path() / name; }
  /// Both create the folders on the way, and return the new file.
  fs::path write(const fs::path& name, std::string_view content) const;
  fs::path copy(const fs::path& file, const fs::path& name) const;
  /// A file of that size, whose content differs with `seed`.
  fs::path fill(const fs::path& name, std::uint64_t size, int seed = 0) const;
};

/// A library that the build made for the tests, by its path below tests/plugins.
fs::path plugin(const std::string& name);
/// The variables that preload a plugin. LD_PRELOAD alone would split its path at a space.
Strings preloading(const std::string& name);
/// A wrapper for a daemon whose file operations fail as the plan says; see failing_files.c.
Strings with_failing_files(const fs::path& plan);
fs::path source_dir();

/// Empty if the file cannot be read.
std::string read_file(const fs::path& file);
void flip_a_bit(const fs::path& file, std::size_t offset = 0);
/// Every file below a folder, as sorted relative paths.
Strings files_below(const fs::path& folder);

Strings lines_of(const std::string& text);
Strings sorted_lines(const std::string& text);
/// What a Markdown page has in its blocks of that language.
Strings fenced_blocks(const std::string& page, const std::string& language);
std::size_t count_of(std::string_view part, std::string_view text);

/// Waits for a condition. False if it does not come about.
bool eventually(const std::function<bool()>& condition,
                std::chrono::seconds patience = std::chrono::seconds(60));

}  // namespace bulkhead::test
