#include "daemon/worker/bolt_inputs.hpp"

namespace bulkhead::worker {
namespace {

config::Node quoted_text(const std::string& text) {
  return {.kind = config::Node::Kind::scalar, .quoted = true, .text = text};
}

config::Node describe_input(const config::Graph::Vertex& source, std::size_t stream_index) {
  const config::DeclaredStream& stream = source.type.streams.at(stream_index);
  config::Node fields{.kind = config::Node::Kind::list};
  for (const std::string& field : stream.fields) fields.items.push_back(quoted_text(field));
  return {.kind = config::Node::Kind::list,
          .items = {quoted_text(source.component.id.text), quoted_text(stream.name), fields}};
}

}  // namespace

void tell_bolts_their_inputs(config::Graph& graph) {
  for (std::size_t vertex = 0; vertex < graph.vertices.size(); ++vertex) {
    config::Component& bolt = graph.vertices[vertex].component;
    if (bolt.role != config::Role::bolt || !bolt.command.arguments.empty()) continue;
    config::Node inputs{.kind = config::Node::Kind::list};
    for (const config::Graph::Edge& edge : graph.edges) {
      if (edge.to == vertex)
        inputs.items.push_back(describe_input(graph.vertices[edge.from], edge.stream));
    }
    bolt.config.set("topology.inputs", std::move(inputs));
  }
}

}  // namespace bulkhead::worker
