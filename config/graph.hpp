// The graph of a topology's spouts, bolts and streams, checked against the classes in its bundle.
#pragma once

#include "config/plan.hpp"

namespace bulkhead::config {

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
    std::optional<Vertex> custom;
  };

  std::vector<Vertex> vertices;  ///< in graph order: spouts first, and every edge leads forward
  std::vector<Edge> edges;
  std::vector<Plan> plans;
  Guarantee guarantee = Guarantee::at_least_once;

  [[nodiscard]] bool uses_builtins() const;
  /// Tasks are numbered from 1, in graph order.
  [[nodiscard]] std::uint32_t first_task_id(std::size_t vertex) const;
};

bool is_built_in(const Graph::Vertex& vertex, std::string_view class_name);
/// A component's setting, or else the topology's. Null if neither has it.
const Node* setting_of(const Topology& topology, const Component& component, std::string_view key);

/// Throws Faults, with those already in `faults`, unless everything fits. The graph is empty if
/// the only faults were excused.
Graph reconcile(const Topology& topology, const Registry& registry, Diagnostics& faults);

}  // namespace bulkhead::config
