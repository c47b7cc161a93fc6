#include "isolation/posix/path_pattern.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <functional>

namespace bulkhead::posix {

namespace fs = std::filesystem;

PathPattern::PathPattern(const fs::path& base, const std::string& written)
    : base_(base), text_(base / written) {
  std::error_code unreadable;
  const bool is_pattern =
      written.find_first_of("*?[") != std::string::npos && !fs::exists(text_, unreadable);
  parts_ = parts_of(written, is_pattern);
}

bool PathPattern::Part::matches(const std::string& name) const {
  return is_wild ? fnmatch(text.c_str(), name.c_str(), FNM_PERIOD) == 0 : name == text;
}

PathPattern::Parts PathPattern::parts_of(const std::string& written, bool may_be_wild) const {
  Parts parts;
  if (fs::path(written).is_relative()) {
    for (const fs::path& name : base_) {
      if (!name.empty() && name != ".") parts.push_back({name});
    }
  }
  for (const fs::path& name : fs::path(written)) {
    const bool is_wild = may_be_wild && name.native().find_first_of("*?[\\") != std::string::npos;
    if (!name.empty() && name != ".") parts.push_back({name, is_wild});
  }
  if (!parts.empty() && parts.back().is_any_depth()) parts.push_back({"*", true});
  return parts;
}

void PathPattern::exclude(const std::string& written) {
  if (written.find('/') >= written.size() - 1) {
    excluded_names_.push_back({written.substr(0, written.find('/')), true});
    return;
  }
  // A folder is left out with all that is in it.
  const std::size_t end = written.size() - (written.ends_with("/**") ? 3 : 0);
  excluded_paths_.push_back(parts_of(written.substr(0, end), true));
  if (written.starts_with("**/")) {
    // At any depth, also for a `path` that lies outside of the base.
    excluded_paths_.push_back(parts_of('/' + written.substr(0, end), true));
  }
}

bool PathPattern::is_literal() const { return std::ranges::none_of(parts_, &Part::is_wild); }

bool PathPattern::matches(const fs::path& path) const {
  if (!matches(parts_.begin(), parts_.end(), path.begin(), path.end())) return false;
  // As in a listing, what comes before the first wildcard is never excluded.
  std::ptrdiff_t literal = std::ranges::find_if(parts_, &Part::is_wild) - parts_.begin();
  fs::path so_far;
  for (const fs::path& name : path) {
    if (name == ".") continue;
    so_far /= name;
    --literal;
    if (literal < 0 && is_excluded(so_far)) return false;
  }
  return true;
}

bool PathPattern::matches(Parts::const_iterator part, Parts::const_iterator end_of_parts, Name name,
                          const Name& end_of_names) {
  while (name != end_of_names && *name == ".") ++name;
  if (part == end_of_parts || name == end_of_names)
    return part == end_of_parts && name == end_of_names;
  if (part->is_any_depth()) {
    return matches(part + 1, end_of_parts, name, end_of_names) ||
           matches(part, end_of_parts, std::next(name), end_of_names);
  }
  return part->matches(*name) && matches(part + 1, end_of_parts, std::next(name), end_of_names);
}

bool PathPattern::is_excluded(const fs::path& path) const {
  return std::ranges::any_of(excluded_names_,
                             [&](const Part& name) { return name.matches(path.filename()); }) ||
         std::ranges::any_of(excluded_paths_, [&](const Parts& parts) {
           return matches(parts.begin(), parts.end(), path.begin(), path.end());
         });
}

PathPattern::Listing PathPattern::list() const {
  if (is_literal()) return {.paths = {text_}, .folders = {fs::path(text_).parent_path()}};
  Listing found;
  walk({}, parts_.begin(), found);
  std::ranges::sort(found.paths);
  found.paths.erase(std::ranges::unique(found.paths).begin(), found.paths.end());
  return found;
}

void PathPattern::walk(const fs::path& folder, Parts::const_iterator part, Listing& found) const {
  const bool is_last = part + 1 == parts_.end();
  const auto enter = [&](const fs::path& path) {
    const bool is_below_a_wildcard =
        std::any_of(parts_.begin(), part + 1, std::mem_fn(&Part::is_wild));
    if (is_below_a_wildcard && is_excluded(path)) return;
    if (is_last) {
      found.paths.push_back(path);
    } else {
      walk(path, part->is_any_depth() ? part : part + 1, found);
    }
  };
  if (is_last || part->is_wild) found.folders.push_back(folder);
  if (!part->is_wild) {
    enter(folder / part->text);
    return;
  }
  if (part->is_any_depth()) walk(folder, part + 1, found);
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error);
       entry != fs::directory_iterator(); entry.increment(error)) {
    if (!part->matches(entry->path().filename())) continue;
    std::error_code gone;
    if (part->is_any_depth() && (entry->is_symlink(gone) || !entry->is_directory(gone))) continue;
    enter(entry->path());
  }
  if (error && error != std::errc::no_such_file_or_directory &&
      error != std::errc::not_a_directory && found.error.empty())
    found.error =
        "cannot read the folder " + folder.string() + " for " + text_ + ": " + error.message();
}

}  // namespace bulkhead::posix
