// Finds every library that some shared objects need, as the dynamic loader would, by reading files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "isolation/elf/shared_object.hpp"

namespace bulkhead::closure {

struct Search {
  std::vector<std::filesystem::path> folders;  ///< tried after RUNPATH and before the system's
  std::vector<std::string> exclude;            ///< patterns for the names that the node supplies
  /// For listed files that are opened by path: another name, should theirs be taken.
  std::map<std::filesystem::path, std::string> modules;
};

struct Library {
  enum class Source : std::uint8_t { listed, found, glibc, excluded };

  std::string name;  ///< what other libraries call it
  Source source;
  std::filesystem::path path;  ///< empty if the node supplies it
  std::vector<std::string> needed_by;
  elf::Demands demands;
};

/// Whether this machine's loader would find a library of that name by itself.
bool is_installed(const std::string& name);

/// The listed libraries, then what they need, breadth first. Throws if one is missing or broken,
/// or if two different files go by one name.
std::vector<Library> resolve(const std::vector<std::filesystem::path>& listed,
                             const Search& search);

}  // namespace bulkhead::closure
