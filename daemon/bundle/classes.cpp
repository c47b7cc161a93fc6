#include "daemon/bundle/classes.hpp"

#include "wrappers/host/discovery.hpp"

namespace bulkhead::bundle {

std::vector<config::ClassInfo> classes_of(const std::filesystem::path& library,
                                          std::string_view linker_namespace) {
  std::vector<config::ClassInfo> all;
  for (const host::AnnotatedClass& type : host::discover(library)) {
    auto& info = all.emplace_back(
        config::ClassInfo{.role = type.is_spout ? config::Role::spout : config::Role::bolt,
                          .name = type.name,
                          .linker_namespace = std::string(linker_namespace),
                          .library = library,
                          .record = type.record});
    for (const host::AnnotatedStream& stream : type.streams) {
      info.streams.push_back({stream.name, stream.fields});
    }
  }
  return all;
}

}  // namespace bulkhead::bundle
