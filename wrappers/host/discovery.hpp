// Lists the classes of a shared object from its annotations, without running any of it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace bulkhead::host {

struct AnnotatedStream {
  std::string name;
  std::vector<std::string> fields;

  bool operator==(const AnnotatedStream&) const = default;
};

struct AnnotatedClass {
  std::uint32_t kind = 0;  ///< BH_SPOUT, BH_BOLT and so on
  std::string name;
  std::vector<AnnotatedStream> streams;  ///< "default" first
  std::vector<AnnotatedStream> keys;     ///< the fields are the type, and the default if any
  std::uint64_t record = 0;              ///< its annotation's address, from the library's base
};

/// Throws if the file is not a shared object, or was built for an ABI that this release lacks.
std::vector<AnnotatedClass> discover(const std::filesystem::path& library);

}  // namespace bulkhead::host
