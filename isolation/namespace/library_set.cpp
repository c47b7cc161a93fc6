#include "isolation/namespace/library_set.hpp"

#include <fmt/core.h>

#include <boost/core/demangle.hpp>

#include "isolation/elf/shared_object.hpp"
#include "isolation/namespace/glibc.hpp"

namespace bulkhead::isolation {

LibrarySet::LibrarySet(LoadPlan plan) : plan_(std::move(plan)) {
  for (const LibraryFile& library : plan_.libraries) {
    try {
      check_loadable(library.name, elf::read_shared_object(library.path).demands);
    } catch (const std::runtime_error& error) {
      throw_load_error(error.what());
    }
  }
}

Context LibrarySet::context_for(std::string_view call) const {
  return {.topology = plan_.topology, .linker_namespace = plan_.name, .call = call};
}

void LibrarySet::throw_load_error(std::string message) const {
  for (const LibraryFile& library : plan_.libraries) {
    const std::string& path = library.path.native();
    const std::size_t at = message.find(path);
    if (at != std::string::npos) message.replace(at, path.size(), library.name);
  }
  constexpr std::string_view undefined = "undefined symbol: ";
  if (const std::size_t at = message.find(undefined); at != std::string::npos) {
    const std::size_t start = at + undefined.size();
    const std::size_t size = message.find(',', start) - start;
    const std::string symbol = message.substr(start, size);
    if (symbol.starts_with("_Z"))
      message.replace(start, size, boost::core::demangle(symbol.c_str()));
    message += "\n  link it against the library that defines this symbol";
  }
  if (message.find("static TLS block") != std::string::npos) {
    throw OutOfStaticTls(
        message +
        "\n  a worker has about 64 KiB for the initial-exec thread-locals of all libraries");
  }
  throw std::runtime_error(message);
}

}  // namespace bulkhead::isolation
