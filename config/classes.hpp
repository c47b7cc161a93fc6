// The classes that a bundle holds, and finding the one that a component names.
#pragma once

#include "config/component.hpp"

namespace bulkhead::config {

/// The linker namespace of the built-in classes. No user's namespace can have this name.
constexpr std::string_view builtin_namespace = "(built-in)";

struct DeclaredKey {
  std::string name;
  std::string type;  ///< it ends in "?" if the key may be left out
  std::optional<std::string> fallback;
};

/// A class as its annotations describe it.
struct ClassInfo {
  Role role = Role::bolt;
  std::string name;
  std::string linker_namespace;
  std::filesystem::path library;
  std::uint64_t record = 0;             ///< its annotation's address, from the library's base
  std::vector<DeclaredStream> streams;  ///< "default" first
  std::vector<DeclaredKey> keys;
};

struct Registry {
  std::vector<std::string> namespaces;
  std::vector<ClassInfo> classes;

  /// Finds the component's class, checks its `config` against that, and fills in the defaults.
  /// `shared` is the topology's `config`. Null if it has no class, or after a fault.
  const ClassInfo* resolve(Component& component, const Node& shared, Diagnostics& faults) const;
};

/// Advice that names the class nearest to `typed`, and its library.
std::string suggest_class(std::string_view typed, const std::vector<const ClassInfo*>& candidates);

}  // namespace bulkhead::config
