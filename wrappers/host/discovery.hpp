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
  bool is_spout = false;
  std::string name;
  std::vector<AnnotatedStream> streams;  ///< "default" first
  std::uint64_t record = 0;              ///< its annotation's address, from the library's base
};

/// Throws if the file is not a shared object, or was built for an ABI that this release lacks.
std::vector<AnnotatedClass> discover(const std::filesystem::path& library);

}  // namespace bulkhead::host
