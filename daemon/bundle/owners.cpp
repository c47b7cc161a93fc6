#include "daemon/bundle/owners.hpp"

#include <dirent.h>
#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <memory>
#include <nlohmann/json.hpp>
#include <sstream>

#include "config/bundle_spec.hpp"
#include "daemon/bundle/digest.hpp"
#include "isolation/posix/descriptor.hpp"

namespace bulkhead::bundle {
namespace {

namespace fs = std::filesystem;

/// Not directory_iterator, which takes milliseconds to build the paths of a system's folder.
std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) return names;
  while (const dirent* entry = readdir(listing.get())) names.emplace_back(entry->d_name);
  return names;
}

/// Empty if it cannot be opened: a package that is being removed owns nothing.
std::string text_of_list(const std::string& file) {
  const posix::Descriptor input(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string text;
  if (!input) return text;
  std::array<char, 16 << 10> buffer;
  while (const std::size_t size = posix::read_some(input, buffer, file)) {
    text.append(buffer.data(), size);
  }
  return text;
}

/// NAME of NAME-VERSION-BUILD.json.
std::string conda_name(std::string file) {
  for (int part = 0; part < 2; ++part) file.resize(std::min(file.size(), file.rfind('-')));
  return file;
}

/// The first column of a line of CSV.
std::string first_column(const std::string& line) {
  if (!line.starts_with('"')) return line.substr(0, line.find(','));
  std::string column;
  for (std::size_t at = 1; at < line.size(); ++at) {
    if (line[at] == '"') {
      ++at;
      if (line[at] != '"') break;
    }
    column += line[at];
  }
  return column;
}

/// Greater for a package that is more likely to have the library: one with a name like its own, or
/// at least a library's package that ends in its major version, as libssl3 has libcrypto.so.3.
int likeness(std::string_view package, std::string_view library) {
  const bool is_library = package.starts_with("lib") && !package.ends_with("-dev");
  if (package.starts_with("lib")) package.remove_prefix(3);
  if (package.ends_with("t64")) package.remove_suffix(3);
  if (library.starts_with("lib")) library.remove_prefix(3);
  const auto common = std::ranges::mismatch(package, library).in1 - package.begin();
  int score = common < 3 ? 0 : static_cast<int>(common);
  if (!is_library) return score;
  if (const std::size_t at = library.find(".so."); at != std::string_view::npos) {
    const std::string_view version = library.substr(at + 4);
    if (package.ends_with(version.substr(0, version.find('.')))) ++score;
  }
  return score + 1;
}

bool dpkg_installs_to(const fs::path& relative) {
  const std::string path = relative;
  return path.starts_with("lib") || path.starts_with("opt/") ||
         (path.starts_with("usr/") && !path.starts_with("usr/local/"));
}

/// Empty if OpenSSL refuses MD5.
std::string md5_of(const fs::path& file) {
  const std::string bytes = text_of_list(file);
  std::array<unsigned char, 16> sum{};
  if (EVP_Digest(bytes.data(), bytes.size(), sum.data(), nullptr, EVP_md5(), nullptr) != 1)
    return {};
  return fmt::format("{:02x}", fmt::join(sum, ""));
}

std::map<fs::path, std::string> conda_digests(const nlohmann::json& record, const fs::path& root) {
  std::map<fs::path, std::string> digests;
  const nlohmann::json::json_pointer paths("/paths_data/paths");
  if (!record.contains(paths)) return digests;
  for (const nlohmann::json& entry : record.at(paths)) {
    // conda writes the prefix into some files as it installs them.
    const bool is_rewritten =
        entry.contains("sha256_in_prefix") || entry.contains("prefix_placeholder");
    const auto digest = entry.find(is_rewritten ? "sha256_in_prefix" : "sha256");
    if (digest != entry.end() && digest->is_string())
      digests[root / entry.at("_path").get<std::string>()] = digest->get<std::string>();
  }
  return digests;
}

}  // namespace

Owners::State Owners::state_of(const fs::path& file) {
  if (const InstalledPackage* package = owner_of(file)) {
    const auto digest = package->digests.find(file);
    const bool differs = digest != package->digests.end() && digest->second != digest_of(file);
    return differs ? State::changed : State::as_installed;
  }
  for (fs::path root = file; root.has_relative_path();) {
    root = root.parent_path();
    std::error_code unreadable;
    if (!fs::exists(root / "var/lib/dpkg/status", unreadable)) continue;
    std::string& records = conffiles_[root];
    if (records.empty()) {
      records =
          text_of_list(root / "var/lib/dpkg/status") + text_of_list(root / "var/lib/ucf/hashfile");
    }
    const auto has = [&](const std::string& text) {
      return records.find(text) != std::string::npos;
    };
    const std::string name = "/" / file.lexically_relative(root);
    const std::string in_dpkg = "\n " + name + " ";
    const std::string in_ucf = "  " + name + "\n";
    if (!has(in_dpkg) && !has(in_ucf)) break;
    const std::string sum = md5_of(file);
    const bool is_same = !sum.empty() && (has(in_dpkg + sum) || has(sum + in_ucf));
    return is_same ? State::as_installed : State::changed;
  }
  return State::unlisted;
}

const InstalledPackage* Owners::owner_of(const fs::path& file) {
  const std::string name = file.filename();
  for (fs::path folder = file; folder.has_relative_path();) {
    folder = folder.parent_path();
    std::error_code unreadable;
    const bool is_system_root = fs::exists(folder / "var/lib/dpkg/info", unreadable);
    if (is_system_root && !dpkg_installs_to(file.lexically_relative(folder))) break;
    if (!lists_.contains(folder)) lists_[folder] = lists_in(folder);

    std::vector<std::pair<int, FileList*>> order;
    for (FileList& list : lists_[folder]) order.emplace_back(-likeness(list.name, name), &list);
    std::ranges::sort(order);
    for (const auto& [rank, list] : order) {
      if (!list->text) list->text = text_of_list(list->file);
      if (list->text->find(name) == std::string::npos) continue;
      if (!list->package) list->package = parse(*list, folder);
      if (std::ranges::binary_search(list->package->files, file)) return &*list->package;
    }
  }
  return nullptr;
}

std::vector<Owners::FileList> Owners::lists_in(const fs::path& folder) {
  std::vector<FileList> lists;
  const std::string conda = folder / "conda-meta/";
  for (const std::string& name : names_in(conda)) {
    if (name.ends_with(".json")) lists.push_back({Format::conda, conda_name(name), conda + name});
  }
  const std::string dpkg = folder / "var/lib/dpkg/info/";
  for (const std::string& name : names_in(dpkg)) {
    if (!name.ends_with(".list")) continue;
    const std::string package = name.substr(0, std::min(name.find(':'), name.rfind('.')));
    lists.push_back({Format::dpkg, package, dpkg + name});
  }
  add_wheels(folder, lists);
  std::ranges::sort(lists, {}, &FileList::file);
  return lists;
}

void Owners::add_wheels(const fs::path& folder, std::vector<FileList>& lists) {
  for (const std::string& name : names_in(folder)) {
    if (name.ends_with(".dist-info")) {
      lists.push_back({Format::wheel, name.substr(0, name.find('-')), folder / name / "RECORD"});
    } else if (name.starts_with("python3")) {
      // A wheel may install into the environment's own lib folder, as MKL's does.
      add_wheels(folder / name / "site-packages", lists);
    }
  }
}

InstalledPackage Owners::parse(const FileList& list, const fs::path& folder) {
  InstalledPackage package{.root = folder, .is_system = list.format == Format::dpkg};
  fs::path base = folder;
  std::vector<std::string> entries;
  std::istringstream lines(list.text.value_or(""));
  if (list.format == Format::conda) {
    package.label = "conda package " + list.name;
    try {
      const nlohmann::json record = nlohmann::json::parse(lines);
      record.at("files").get_to(entries);
      package.digests = conda_digests(record, folder);
    } catch (const nlohmann::json::exception&) {
      throw std::runtime_error(list.file + " is damaged");
    }
  } else if (list.format == Format::wheel) {
    package.label = "wheel " + list.name;
    base = fs::canonical(list.file).parent_path().parent_path();
    const bool in_environment = base.parent_path().filename().string().starts_with("python3");
    package.root = in_environment ? base.parent_path().parent_path().parent_path() : base;
    for (std::string line; std::getline(lines, line);) entries.push_back(first_column(line));
  } else {
    package.label = "dpkg package " + list.name;
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with("/etc/") && !line.starts_with("/var/")) entries.push_back("." + line);
    }
  }

  // dpkg lists /lib where that is a link to /usr/lib.
  std::map<fs::path, fs::path> real_folders;
  for (const std::string& entry : entries) {
    const fs::path file = (base / entry).lexically_normal();
    const auto [real, added] = real_folders.try_emplace(file.parent_path());
    std::error_code gone;
    if (added) real->second = fs::canonical(file.parent_path(), gone);
    if (real->second.empty() || !config::is_below(real->second, package.root)) continue;
    if (file.has_filename()) package.files.push_back(real->second / file.filename());
  }
  std::ranges::sort(package.files);
  return package;
}

}  // namespace bulkhead::bundle
