#pragma once

#include "config/graph.hpp"

namespace bulkhead::config {

/// The streams and the pipelines, in Graphviz's language or in Mermaid's.
std::string draw_dot(const Graph& graph, std::string_view name);
std::string draw_mermaid(const Graph& graph);

}  // namespace bulkhead::config
