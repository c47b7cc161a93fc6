#include "daemon/bundle/classes.hpp"

#include <bulkhead/abi.h>

#include <algorithm>
#include <map>

#include "wrappers/host/discovery.hpp"

namespace bulkhead::bundle {

std::vector<config::ClassInfo> classes_of(const std::filesystem::path& library,
                                          std::string_view linker_namespace) {
  using config::Role;
  static const std::map<std::uint32_t, Role> roles{{BH_SPOUT, Role::spout},
                                                   {BH_BOLT, Role::bolt},
                                                   {BH_TASK, Role::task},
                                                   {BH_PIPELINE, Role::pipeline},
                                                   {BH_GROUPING, Role::grouping}};
  std::vector<config::ClassInfo> all;
  for (const host::AnnotatedClass& type : host::discover(library)) {
    auto& info =
        all.emplace_back(config::ClassInfo{.role = roles.at(type.kind),
                                           .name = type.name,
                                           .linker_namespace = std::string(linker_namespace),
                                           .library = library,
                                           .record = type.record});
    for (const host::AnnotatedStream& stream : type.streams) {
      info.streams.push_back({stream.name, stream.fields});
    }
    for (const auto& [key, words] : type.keys) {
      info.keys.push_back(
          {key, words[0], words.size() > 1 ? std::optional(words[1]) : std::nullopt});
    }
  }
  return all;
}

std::vector<config::ClassInfo> builtin_classes(
    const std::vector<std::filesystem::path>& libraries) {
  std::vector<config::ClassInfo> all;
  for (const auto& library : libraries)
    std::ranges::move(classes_of(library, config::builtin_namespace), std::back_inserter(all));
  return all;
}

}  // namespace bulkhead::bundle
