// A definition reconciled with the classes that its bundle holds.
#pragma once

#include <filesystem>

#include "config/topology.hpp"

namespace bulkhead::config {

/// The linker namespace of the built-in classes. No user's namespace can have this name.
constexpr std::string_view builtin_namespace = "(built-in)";

struct DeclaredStream {
  std::string name;
  std::vector<std::string> fields;
};

/// A class as its annotations describe it.
struct ClassInfo {
  Role role = Role::bolt;
  std::string name;
  std::string linker_namespace;
  std::filesystem::path library;
  std::uint64_t record = 0;             ///< its annotation's address, from the library's base
  std::vector<DeclaredStream> streams;  ///< "default" first
};

struct Graph {
  struct Vertex {
    Component component;
    ClassInfo type;
  };

  struct Edge {
    std::size_t from;
    std::size_t stream;  ///< into the streams of `from`
    std::size_t to;
    Grouping grouping;
    std::vector<std::size_t> key;  ///< the grouping's fields, by position
  };

  std::vector<Vertex> vertices;  ///< in graph order: spouts first, and every edge leads forward
  std::vector<Edge> edges;

  [[nodiscard]] bool uses_builtins() const;
};

/// Throws Faults, with those already in `faults`, unless everything fits. The graph is empty if
/// the only faults were excused.
Graph reconcile(const Topology& topology, const std::vector<std::string>& namespaces,
                const std::vector<ClassInfo>& classes, Diagnostics& faults);

}  // namespace bulkhead::config
