#include "config/sources.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/bundle_spec.hpp"
#include "config/merge.hpp"
#include "config/text_file.hpp"
#include "config/yaml.hpp"

namespace bulkhead::config {
namespace {

namespace fs = std::filesystem;

struct Include {
  fs::path file;
  Location where;
  bool overrides;
};

std::vector<Include> take_includes(Node& document, const Variables& variables,
                                   Diagnostics& faults) {
  Node list = document.take("includes");
  substitute(list, variables, faults);
  if (list.kind == Node::Kind::null) return {};
  std::vector<Include> all;
  for (const Node& item : list.kind == Node::Kind::list ? list.items : std::span(&list, 1)) {
    Word file{item.text, item.where};
    bool overrides = false;
    if (item.kind != Node::Kind::scalar) {
      Mapping keys(&item, "include", faults);
      file = keys.required_word("file");
      overrides = keys.flag("override");
      if (keys.flag("resource")) {
        keys.error(item.where, "resource only makes sense on a JVM", "name a file, without it");
      }
      keys.refuse_unknown();
    }
    if (file.text.empty()) continue;
    all.push_back({fs::path(*file.where.file).parent_path() / file.text, file.where, overrides});
  }
  return all;
}

class SourceReader {
 public:
  SourceReader(const Variables& variables, const Limits& limits, Diagnostics& faults)
      : variables_(variables), limits_(limits), faults_(faults) {}

  Sources take(Node root) {
    sources_.root = std::move(root);
    if (sources_.files.size() > 1) sources_.text = write_yaml(sources_.root);
    return std::move(sources_);
  }

  /// A file that was read before adds nothing.
  Node read_file(const fs::path& file) {
    const fs::path real = fs::weakly_canonical(file);
    if (!seen_.insert(real).second) return {};
    sources_.files.push_back(file);
    sources_.text = read_text(file, limits_.yaml_bytes);
    Node document = parse_yaml(sources_.text, file, limits_, spent_, faults_);
    including_.push_back(real);
    for (const Include& include : take_includes(document, variables_, faults_)) {
      if (!can_include(include)) continue;
      merge(document, read_file(include.file),
            include.overrides ? Conflict::take_second : Conflict::keep_first, faults_);
    }
    including_.pop_back();
    return document;
  }

  Node read_folder(const fs::path& folder) {
    std::vector<fs::path> files = yaml_files_below(folder);
    std::vector<fs::path> attached;
    std::set<fs::path> included;
    for (const fs::path& file : files) preview(file, attached, included);
    std::erase_if(files, [&](const fs::path& file) {
      const fs::path real = fs::weakly_canonical(file);
      return std::ranges::any_of(attached, [&](const auto& tree) { return is_below(real, tree); });
    });
    const Location whole{std::make_shared<const std::string>(folder)};
    if (files.empty()) faults_.fatal(whole, "this folder holds no .yaml or .yml file");
    // An included file is merged as its include says.
    std::ranges::stable_partition(files, [&](const fs::path& file) {
      return !included.contains(fs::weakly_canonical(file));
    });
    Node root{.where = whole};
    for (const fs::path& file : files) merge(root, read_file(file), Conflict::refuse, faults_);
    return root;
  }

 private:
  bool can_include(const Include& include) {
    const auto first = std::ranges::find(including_, fs::weakly_canonical(include.file));
    if (first != including_.end()) {
      std::string cycle;
      for (const fs::path& file : std::span(first, including_.end())) {
        cycle += file.filename().string() + " -> ";
      }
      faults_.error(include.where,
                    "the includes form a cycle: " + cycle + first->filename().string());
      return false;
    }
    if (including_.size() >= limits_.yaml_depth.value) {
      faults_.fatal(include.where, limits_.yaml_depth.refusal("the nesting of includes"));
    }
    // What the file would have defined would all be reported missing.
    if (!fs::is_regular_file(include.file)) {
      faults_.fatal(include.where, fmt::format("there is no file {}", include.file.string()));
    }
    return true;
  }

  std::vector<fs::path> yaml_files_below(const fs::path& folder) {
    std::vector<fs::path> files;
    std::uint64_t count = 0;
    sources_.folders.push_back(folder);
    for (fs::recursive_directory_iterator at(folder); at != fs::end(at); ++at) {
      limits_.bundle_files.enforce(++count, "the number of files in " + folder.string());
      const fs::path& path = at->path();
      std::error_code unreadable;
      if (path.filename().string().starts_with('.') ||
          fs::exists(path / "CMakeCache.txt", unreadable)) {
        at.disable_recursion_pending();
      } else if (at->is_directory(unreadable)) {
        sources_.folders.push_back(path);
      } else if (path.extension() == ".yaml" || path.extension() == ".yml") {
        files.push_back(path);
      }
    }
    std::ranges::sort(files);
    return files;
  }

  /// Finds what a file attaches or includes. Its faults count only if it is not attached itself.
  void preview(const fs::path& file, std::vector<fs::path>& attached,
               std::set<fs::path>& included) const {
    try {
      const std::string text = read_text(file, limits_.yaml_bytes);
      if (text.find("bundle") == std::string::npos && text.find("includes") == std::string::npos) {
        return;
      }
      Diagnostics ignored;
      std::uint64_t spent = 0;
      Node document = parse_yaml(text, file, limits_, spent, ignored);
      for (const Include& include : take_includes(document, variables_, ignored)) {
        included.insert(fs::weakly_canonical(include.file));
      }
      Node bundle = document.take("bundle");
      substitute(bundle, variables_, ignored);
      for (const fs::path& tree : read_bundle_spec(bundle, ignored).trees()) {
        if (!is_below(fs::weakly_canonical(file), tree)) attached.push_back(tree);
      }
    } catch (const Faults&) {
      return;
    }
  }

  const Variables& variables_;
  const Limits& limits_;
  Diagnostics& faults_;
  Sources sources_;
  std::set<fs::path> seen_;
  std::vector<fs::path> including_;
  std::uint64_t spent_ = 0;
};

}  // namespace

Sources read_sources(const fs::path& path, std::string_view main_name, const Variables& variables,
                     const Limits& limits, Diagnostics& faults) {
  SourceReader reader(variables, limits, faults);
  if (!fs::is_directory(path)) return reader.take(reader.read_file(path));
  if (fs::exists(path / main_name)) return reader.take(reader.read_file(path / main_name));
  return reader.take(reader.read_folder(path));
}

}  // namespace bulkhead::config
