#include "daemon/bundle/contents.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "daemon/bundle/companions.hpp"
#include "isolation/posix/descriptor.hpp"

namespace bulkhead::bundle {
namespace {

std::string describe(const Library& library) {
  if (library.needed_by.empty()) return library.name + " (listed)";
  return fmt::format("{} (needed by {})", library.name, fmt::join(library.needed_by, ", "));
}

}  // namespace

Contents Contents::below(Manifest manifest, const std::filesystem::path& root) {
  Contents contents{.manifest = std::move(manifest), .root = root};
  for (const File& file : contents.manifest.files) contents.places[file.path] = root / file.path;
  for (const auto& [id, path] : contents.manifest.attachments) contents.places[path] = root / path;
  return contents;
}

void Contents::make_empty_folders() const {
  for (const auto& [id, path] : manifest.attachments) {
    if (!std::filesystem::exists(places.at(path)))
      std::filesystem::create_directories(places.at(path));
  }
}

void Contents::level_times() const {
  constexpr timespec start_of_2000{.tv_sec = 946'684'800, .tv_nsec = 0};
  constexpr std::array times{start_of_2000, start_of_2000};
  for (const File& file : manifest.files) {
    if (!file.path.starts_with(prefixes_folder)) continue;
    posix::checked(utimensat(AT_FDCWD, places.at(file.path).c_str(), times.data(), 0),
                   "cannot set the time of a bundle's file");
  }
}

void Contents::read(const File& file, const std::function<void(std::string_view)>& take) const {
  const std::filesystem::path& place = places.at(file.path);
  Hasher hasher;
  std::uint64_t size = 0;
  read_pieces(place, [&](std::string_view piece) {
    hasher.add(piece);
    size += piece.size();
    if (size <= file.size) take(piece);
  });
  if (size != file.size || hasher.finish() != file.digest) {
    throw std::runtime_error(place.string() + " changed while it was being read; try again");
  }
}

void Contents::compute_digests() {
  for (File& file : manifest.files) {
    if (file.digest.empty()) file.digest = digest_of(places.at(file.path));
  }
}

config::Graph Contents::reconcile(const config::Topology& topology,
                                  const std::vector<std::filesystem::path>& builtins,
                                  config::Diagnostics& faults) const {
  config::Registry registry{.classes = builtin_classes(builtins)};
  for (const Namespace& space : manifest.namespaces) {
    registry.namespaces.push_back(space.name);
    for (const Library& library : space.libraries) {
      if (library.use != Library::Use::plugin) continue;
      std::ranges::move(classes_of(places.at(library.path), space.name),
                        std::back_inserter(registry.classes));
    }
  }
  return config::reconcile(topology, registry, faults);
}

std::vector<std::string> Contents::libraries_on_demand(const Namespace& space) const {
  std::map<std::string_view, std::string_view> digests;
  for (const File& file : manifest.files) digests[file.path] = file.digest;
  std::set<std::string_view> wanted;
  std::set<std::string> taken;
  for (const Library& library : space.libraries) {
    if (library.use != Library::Use::on_demand) {
      taken.insert(library.name);
    } else if (!library.needed_by.empty()) {
      wanted.insert(digests.at(library.path));
    }
  }
  std::vector<std::string> found;
  for (const File& file : manifest.files) {
    const std::filesystem::path& place = places.at(file.path);
    if (wanted.contains(file.digest) && !taken.contains(place.filename())) found.push_back(place);
  }
  return found;
}

std::vector<std::string> Contents::warnings() const {
  std::vector<std::string> all;
  for (const Namespace& space : manifest.namespaces) {
    std::map<std::string, const Library*> by_stem;
    for (const Library& library : space.libraries) {
      if (library.use == Library::Use::on_demand) continue;
      const std::string stem = library.name.substr(0, (library.name + '.').find(".so."));
      const auto [first, added] = by_stem.emplace(stem, &library);
      if (added) continue;
      all.push_back(fmt::format(
          "namespace \"{}\" holds both {} and {}, and a symbol can bind to the wrong one\n"
          "  move the users of one under bundle.namespaces",
          space.name, describe(*first->second), describe(library)));
    }
  }
  return all;
}

}  // namespace bulkhead::bundle
