#include "identity.hpp"

#include <algorithm>
#include <array>

namespace bulkhead::builtins {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_separator(char c) { return c == '.' || c == '-' || c == '_'; }

std::string without_compression(const std::string& path) {
  for (const std::string_view ending : {".gz", ".xz", ".zst", ".bz2", ".lz4", ".zip"}) {
    if (path.ends_with(ending)) return path.substr(0, path.size() - ending.size());
  }
  return path;
}

/// Adds the path without each number or date that ends at `end`.
void add_without_number(const std::string& path, std::size_t end, std::vector<std::string>& paths) {
  const std::size_t name = path.rfind('/') + 1;
  for (std::size_t at = end; at > name + 1; --at) {
    const char c = path[at - 1];
    if (is_separator(c) && at < end && is_digit(path[at])) {
      paths.push_back(path.substr(0, at - 1) + path.substr(end));
    } else if (!is_digit(c) && c != 'T' && c != 'Z' && c != ':') {
      return;
    }
  }
}

}  // namespace

bool Identity::may_be(const FileStatus::Id& other, const std::string& path,
                      const std::string& name) const {
  if (other.inode != id.inode) return false;
  if (id.birth != 0 && other.birth != 0) return other.birth == id.birth;
  if (path == location || path == name) return true;
  const bool is_distinctive = fingerprint.length > 0 && fingerprint.is_conclusive();
  return (other.device == id.device && is_distinctive) ||
         std::ranges::count(originals_of(path), location) > 0;
}

Identity::Copy Identity::compare(FileText& text) const {
  if (fingerprint.length == 0) return Copy::no;
  if (text.continues(fingerprint)) {
    if (!fingerprint.is_conclusive()) return Copy::possibly;
    return length <= fingerprint.length || text.seek(length) ? Copy::whole : Copy::without_the_end;
  }
  const bool starts_alike = std::ssize(text.head()) < fingerprint.head.size
                                ? fingerprint.first_line.starts(text.head())
                                : fingerprint.head.starts(text.head());
  return starts_alike && !text.seek(fingerprint.length) ? Copy::possibly : Copy::no;
}

bool is_copy_of(FileText& copy, FileText& original, bool was_known) {
  if (!original.head().starts_with(copy.head())) return false;
  const Fingerprint whole = copy.whole_fingerprint();
  if (!original.continues(whole)) return false;
  if (copy.is_compressed() &&
      without_compression(copy.file()->location()) == original.file()->location())
    return true;
  const FileStatus later = copy.file()->status();
  const FileStatus earlier = original.file()->status();
  if (later.id.birth < earlier.id.birth) return false;
  if (original.seek(whole.length + 1)) return was_known || copy.is_cut_off();
  // An original that was written after its copy, and is no longer, has been written anew. Some
  // tools give a copy the original's time in whole seconds.
  constexpr std::int64_t second = 1'000'000'000;
  const std::int64_t slack = later.stamp.modified % second == 0 ? second : 0;
  return earlier.stamp.modified <= later.stamp.modified + slack;
}

std::shared_ptr<File> open_if_there(const std::string& path, const FileStatus::Id& id) {
  try {
    auto file = std::make_shared<File>(path, O_RDONLY | O_NONBLOCK);
    return file->status().id == id ? file : nullptr;
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_such_file_or_directory) return nullptr;
    throw;
  }
}

std::vector<std::string> originals_of(const std::string& path) {
  std::vector<std::string> originals;
  const std::string plain = without_compression(path);
  if (plain != path) originals.push_back(plain);
  if (plain.ends_with('~')) originals.push_back(plain.substr(0, plain.size() - 1));
  add_without_number(plain, plain.size(), originals);
  const std::size_t extension = plain.find_last_of("./");
  if (extension != std::string::npos && plain[extension] == '.') {
    if (originals.size() == (plain != path ? 1 : 0))
      add_without_number(plain, extension, originals);
    if (plain.ends_with(".old") || plain.ends_with(".bak"))
      originals.push_back(plain.substr(0, extension));
  }
  return originals;
}

bool has_compressed_name(const std::string& path) { return without_compression(path) != path; }

bool has_backup_name(const std::string& path) {
  return path.ends_with('~') || path.ends_with(".bak");
}

bool has_usual_rotation_suffix(const std::string& path, const std::string& original) {
  constexpr std::ptrdiff_t digits_of_a_date = 8;
  const std::string plain = without_compression(path);
  if (!plain.starts_with(original)) return false;
  const std::string_view suffix = std::string_view(plain).substr(original.size());
  return std::ranges::count_if(suffix, is_digit) >=
         (suffix.starts_with('.') ? 1 : digits_of_a_date);
}

std::string scheme_of(const std::string& path) {
  std::string scheme = without_compression(path);
  std::ranges::replace_if(scheme, is_digit, '0');
  const auto both_digits = [](char a, char b) { return a == '0' && b == '0'; };
  scheme.erase(std::ranges::unique(scheme, both_digits).begin(), scheme.end());
  return scheme;
}

}  // namespace bulkhead::builtins
