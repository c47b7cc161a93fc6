#include "daemon/bundle/references.hpp"

#include <algorithm>
#include <array>
#include <climits>

#include "isolation/closure/system_libraries.hpp"
#include "isolation/elf/shared_object.hpp"

namespace bulkhead::bundle {
namespace {

namespace fs = std::filesystem;

/// libc's, and what the common portability layers wrap them in.
constexpr std::array loading_functions{"dlopen",
                                       "PR_LoadLibraryWithFlags",
                                       "apr_dso_load",
                                       "g_module_open",
                                       "g_module_open_full",
                                       "lt_dlopen",
                                       "lt_dlopenext",
                                       "uv_dlopen"};
constexpr std::array locating_functions{"dladdr", "dladdr1", "dlinfo", "PR_GetLibraryFilePathname"};

std::string section_bytes(const fs::path& library, std::string_view name) {
  auto section = elf::read_section(library, name);
  return section ? std::move(section->bytes) : std::string();
}

std::vector<std::string> split_at(char separator, std::string_view text) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    if (end > start) parts.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

/// The linker stores a string that ends another only once, so the last word of a message counts.
void note_library(std::string_view text, References& found) {
  std::string name(text.substr(text.find_last_of("/ ") + 1));
  const std::size_t ending = name.find(".so");
  // A pattern such as lib%s.so would match every library in the folder.
  const std::size_t fixed = std::min(name.find('%'), ending);
  if (ending == std::string::npos || fixed <= (name.starts_with("lib") ? 3U : 0U)) return;
  for (std::size_t at = name.find('%'); at != std::string::npos; at = name.find('%')) {
    name.replace(at, 2, "*");
  }
  found.libraries.insert(std::move(name));
}

/// Assertions put the paths of thousands of source files into a library.
bool is_source_name(std::string_view text) {
  constexpr std::array endings{".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".rs"};
  return std::ranges::any_of(endings, [&](const char* ending) { return text.ends_with(ending); });
}

void note_path(std::string text, References& found) {
  if (text == "/proc/self/maps" || text.find("ORIGIN/") != std::string::npos ||
      text.find("ORIGIN}/") != std::string::npos) {
    found.locates_itself = true;
  }
  for (std::string& part : split_at('/', text)) found.path_parts.insert(std::move(part));
  if (const std::size_t at = text.find("=/"); at != std::string::npos) text.erase(0, at + 1);
  // Some expand the variables of their configure script only when they run.
  for (const auto& [variable, value] : {std::pair{"${prefix}", "%s"},
                                        {"${exec_prefix}", "%s"},
                                        {"${libdir}", "lib"},
                                        {"${datadir}", "share"}}) {
    if (text.starts_with(variable)) text.replace(0, text.find('}') + 1, value);
  }
  if (text.starts_with("%s/")) text.erase(0, 2);
  if (const std::size_t at = text.find_first_of("%*"); at != std::string::npos) {
    text.resize(text.rfind('/', at) + 1);
  }
  while (text.ends_with('/')) text.pop_back();
  if (text.starts_with('/')) {
    if (!text.starts_with("/..")) found.absolute_paths.insert(fs::path(text).lexically_normal());
    text.erase(0, 1);
  }
  if (text.starts_with("lib/") || text.starts_with("share/"))
    found.prefix_paths.insert(fs::path(text).lexically_normal());
  if (text.starts_with("share/")) text.insert(0, "../");
  if (text.starts_with("../")) found.relative_paths.insert(text);
}

/// As in "%s/data/table", "/model.bin" or "model.bin".
void note_name_beside(std::string_view text, References& found) {
  if (text.find(' ') != std::string_view::npos || is_source_name(text)) return;
  if (text.starts_with('%')) text.remove_prefix(std::min(text.find('s'), text.size() - 1) + 1);
  if (const std::size_t at = text.find_first_of("%*"); at != std::string_view::npos) {
    text = text.substr(0, text.rfind('/', at) + 1);
  }
  while (text.starts_with('/') || text.starts_with("./")) text.remove_prefix(1);
  while (text.ends_with('/')) text.remove_suffix(1);
  if (!text.empty()) found.names_beside.emplace(text);
}

void note_strings(std::string_view bytes, References& found) {
  std::size_t start = 0;
  bool may_be_path = false;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const auto byte = static_cast<unsigned char>(bytes[at]);
    may_be_path = may_be_path || byte == '/' || byte == '.';
    if (byte >= ' ') continue;
    if (byte == 0 && may_be_path && at - start > 3 && at - start < PATH_MAX) {
      // Other constants may lie just before a string.
      std::string_view text = bytes.substr(start, at - start);
      while (!text.empty() && static_cast<unsigned char>(text.front()) > '~') text.remove_prefix(1);
      note_library(text, found);
      if (found.locates_itself) note_name_beside(text, found);
      if (text.find('/') != std::string_view::npos && !is_source_name(text)) {
        for (std::string& entry : split_at(':', text)) note_path(std::move(entry), found);
      }
    }
    start = at + 1;
    may_be_path = false;
  }
}

}  // namespace

bool References::names_library(const fs::path& file) const {
  return closure::matches_any(file, {libraries.begin(), libraries.end()});
}

References read_references(const fs::path& library, bool thorough) {
  const std::string symbols = section_bytes(library, ".dynstr");
  const auto uses = [&](const std::string& name) {
    return symbols.find(name + '\0') != std::string::npos;
  };
  References found;
  found.loads_libraries = std::ranges::any_of(loading_functions, uses);
  found.locates_itself = std::ranges::any_of(locating_functions, uses);
  if (thorough || found.loads_libraries || found.locates_itself) {
    note_strings(section_bytes(library, ".rodata"), found);
  }
  return found;
}

RunPath read_run_path(const fs::path& library) {
  const elf::SharedObject object = elf::read_shared_object(library);
  RunPath found;
  for (std::string& entry : split_at(':', object.runpath.value_or(object.rpath.value_or("")))) {
    const bool is_relative = entry.starts_with("$ORIGIN") || entry.starts_with("${ORIGIN}");
    if (is_relative) entry.replace(0, entry.find('/'), library.parent_path().string());
    std::error_code gone;
    const fs::path folder = fs::canonical(entry, gone);
    if (!gone) (is_relative ? found.relative : found.absolute).insert(folder);
  }
  return found;
}

}  // namespace bulkhead::bundle
