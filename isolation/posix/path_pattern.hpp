// A path that may have the wildcards `*`, `?` and `[...]` in any part, and `**` for any number of
// folders. As in a shell, a wildcard matches no leading dot, and `**` follows no symbolic link.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace bulkhead::posix {

class PathPattern {
 public:
  struct Listing {
    std::vector<std::string> paths;    ///< sorted; one that ends in no wildcard may not exist
    std::vector<std::string> folders;  ///< where a later match would appear
    std::string error;                 ///< of the first folder that could not be read
  };

  /// `base` is where a relative `written` starts, and is no pattern itself. Neither is `written`,
  /// if a file has that very name.
  PathPattern(const std::filesystem::path& base, const std::string& written);

  /// Leaves out the files and folders that match. Without a slash, it matches a name at any depth.
  void exclude(const std::string& written);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool is_literal() const;
  [[nodiscard]] bool matches(const std::filesystem::path& path) const;
  [[nodiscard]] Listing list() const;

 private:
  struct Part {
    std::string text;
    bool is_wild = false;

    [[nodiscard]] bool is_any_depth() const { return is_wild && text == "**"; }
    [[nodiscard]] bool matches(const std::string& name) const;
  };
  using Parts = std::vector<Part>;
  using Name = std::filesystem::path::const_iterator;

  [[nodiscard]] Parts parts_of(const std::string& written, bool may_be_wild) const;
  static bool matches(Parts::const_iterator part, Parts::const_iterator end_of_parts, Name name,
                      const Name& end_of_names);
  [[nodiscard]] bool is_excluded(const std::filesystem::path& path) const;
  void walk(const std::filesystem::path& folder, Parts::const_iterator part, Listing& found) const;

  std::filesystem::path base_;
  std::string text_;
  Parts parts_;
  std::vector<Parts> excluded_paths_;
  Parts excluded_names_;
};

}  // namespace bulkhead::posix
