#include "config/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace bulkhead::config {
namespace {

std::string label(const Component& component) {
  return fmt::format("{} \"{}\"", to_string(component.role), component.id.text);
}

class Reconciler {
 public:
  Reconciler(const Topology& topology, const std::vector<std::string>& namespaces,
             const std::vector<ClassInfo>& classes, Diagnostics& faults)
      : components_(topology.components),
        namespaces_(namespaces),
        classes_(classes),
        faults_(faults),
        inputs_(components_.size()),
        visits_(components_.size()) {
    for (std::size_t i = 0; i < components_.size(); ++i) add_component(i);
    for (const Stream& stream : topology.streams) add_stream(stream);
  }

  Graph graph() {
    for (std::size_t i = 0; i < components_.size(); ++i) visit(i);
    faults_.raise();
    if (faults_.count() > 0) return {};

    Graph graph;
    std::vector<std::size_t> rank(components_.size());
    for (const std::size_t i : order_) {
      rank[i] = graph.vertices.size();
      graph.vertices.push_back({components_[i], *types_[i]});
    }
    graph.edges = std::move(edges_);
    for (Graph::Edge& edge : graph.edges) {
      edge.from = rank[edge.from];
      edge.to = rank[edge.to];
    }
    return graph;
  }

 private:
  enum class Visit : std::uint8_t { not_yet, under_way, done };

  struct Input {
    std::size_t from;
    Location where;
  };

  void add_component(std::size_t i) {
    const Component& component = components_[i];
    types_.push_back(component.class_name.text.empty() ? nullptr : find_class(component));
    if (component.id.text.empty()) return;
    const auto [first, added] = index_.emplace(component.id.text, i);
    if (added) {
      ids_.push_back(component.id.text);
    } else {
      faults_.error(component.id.where, fmt::format("repeated id \"{}\"", component.id.text),
                    "the first is at " + to_string(components_[first->second].id.where));
    }
  }

  const ClassInfo* find_class(const Component& component) {
    const Word& space = component.linker_namespace;
    const Word& name = component.class_name;
    if (std::ranges::count(namespaces_, space.text) == 0) {
      faults_.error(space.where,
                    fmt::format("{}: no namespace \"{}\" under bundle.namespaces", label(component),
                                space.text),
                    suggest(space.text, namespaces_));
      return nullptr;
    }
    auto found = classes_named(name.text, space.text);
    if (found.empty()) found = classes_named(name.text, builtin_namespace);
    if (found.empty()) {
      faults_.error(name.where,
                    fmt::format("{}: no class \"{}\" in this bundle", label(component), name.text),
                    class_advice(component));
    } else if (found.size() > 1) {
      faults_.error(
          name.where,
          fmt::format("{}: class \"{}\" is defined twice, in {} and in {}", label(component),
                      name.text, found[0]->library.string(), found[1]->library.string()),
          "rename one, or move its library under bundle.namespaces");
    } else if (found[0]->role != component.role) {
      faults_.error(name.where, fmt::format("{}: class \"{}\" is a {}", label(component), name.text,
                                            to_string(found[0]->role)));
    } else {
      return found[0];
    }
    return nullptr;
  }

  [[nodiscard]] std::vector<const ClassInfo*> classes_named(std::string_view name,
                                                            std::string_view space) const {
    std::vector<const ClassInfo*> found;
    for (const ClassInfo& type : classes_) {
      if (type.name == name && type.linker_namespace == space) found.push_back(&type);
    }
    return found;
  }

  [[nodiscard]] std::string class_advice(const Component& component) const {
    std::vector<std::string> names;
    for (const ClassInfo& type : classes_) {
      if (type.name == component.class_name.text) {
        return fmt::format("{} has it: add namespace: {}", type.library.filename().string(),
                           type.linker_namespace);
      }
      const bool in_reach = type.linker_namespace == component.linker_namespace.text ||
                            type.linker_namespace == builtin_namespace;
      if (in_reach && type.role == component.role) names.push_back(type.name);
    }
    return suggest(component.class_name.text, names);
  }

  std::optional<std::size_t> find_component(const Word& id) {
    if (const auto found = index_.find(id.text); found != index_.end()) return found->second;
    if (!id.text.empty()) {
      faults_.error(id.where, fmt::format("stream: no spout or bolt has the id \"{}\"", id.text),
                    suggest(id.text, ids_));
    }
    return std::nullopt;
  }

  void add_stream(const Stream& stream) {
    const auto from = find_component(stream.from);
    const auto to = find_component(stream.to);
    if (!to) return;
    fed_.insert(*to);
    if (components_[*to].role == Role::spout) {
      faults_.error(stream.to.where, label(components_[*to]) + " cannot receive a stream");
    } else if (from) {
      inputs_[*to].push_back({*from, stream.to.where});
      if (types_[*from] != nullptr) add_edge(stream, *from, *to);
    }
  }

  void add_edge(const Stream& stream, std::size_t from, std::size_t to) {
    const std::string source = label(components_[from]);
    std::vector<std::string> names;
    for (const DeclaredStream& declared : types_[from]->streams) names.push_back(declared.name);
    const std::size_t index = std::ranges::find(names, stream.stream_id.text) - names.begin();
    if (index == names.size()) {
      faults_.error(stream.stream_id.where,
                    fmt::format("{} has no stream \"{}\"", source, stream.stream_id.text),
                    suggest(stream.stream_id.text, names));
      return;
    }
    const auto& fields = types_[from]->streams[index].fields;
    if (fields.empty()) {
      faults_.error(stream.from.where,
                    fmt::format("{} declares no fields on stream \"{}\"", source, names[index]),
                    "list them in the class's annotation, or choose a grouping.streamId");
      return;
    }
    if (!joined_.emplace(from, index, to).second) {
      faults_.error(stream.from.where, fmt::format("the stream from \"{}\" to \"{}\" is repeated",
                                                   stream.from.text, stream.to.text));
    }
    Graph::Edge& edge = edges_.emplace_back(Graph::Edge{from, index, to, stream.grouping, {}});
    if (stream.grouping != Grouping::fields) return;
    for (const Word& field : stream.fields) {
      edge.key.push_back(std::ranges::find(fields, field.text) - fields.begin());
      if (edge.key.back() < fields.size()) continue;
      faults_.error(field.where, fmt::format("{} emits no field \"{}\"", source, field.text),
                    suggest(field.text, fields));
    }
  }

  /// Puts a component in the order after all that feed it.
  void visit(std::size_t i) {
    if (visits_[i] != Visit::not_yet) return;
    const Component& component = components_[i];
    const auto indexed = index_.find(component.id.text);
    const bool owns_id = indexed != index_.end() && indexed->second == i;
    if (component.role == Role::bolt && owns_id && !fed_.contains(i)) {
      faults_.error(component.id.where, label(component) + " has no input",
                    "add a stream to it, or remove it");
    }
    visits_[i] = Visit::under_way;
    path_.push_back(i);
    for (const Input& input : inputs_[i]) {
      if (visits_[input.from] == Visit::under_way) report_cycle(input);
      visit(input.from);
    }
    path_.pop_back();
    visits_[i] = Visit::done;
    order_.push_back(i);
  }

  void report_cycle(const Input& closing) {
    // The path runs against the streams, so it is spelled from its end.
    std::string cycle = components_[closing.from].id.text;
    for (auto step = path_.rbegin();; ++step) {
      cycle += " -> " + components_[*step].id.text;
      if (*step == closing.from) break;
    }
    faults_.error(closing.where, "the streams form a cycle: " + cycle);
  }

  const std::vector<Component>& components_;
  const std::vector<std::string>& namespaces_;
  const std::vector<ClassInfo>& classes_;
  Diagnostics& faults_;
  std::map<std::string, std::size_t> index_;
  std::vector<std::string> ids_;
  std::vector<const ClassInfo*> types_;
  std::vector<std::vector<Input>> inputs_;
  std::set<std::size_t> fed_;
  std::set<std::tuple<std::size_t, std::size_t, std::size_t>> joined_;
  std::vector<Graph::Edge> edges_;
  std::vector<Visit> visits_;
  std::vector<std::size_t> path_;
  std::vector<std::size_t> order_;
};

}  // namespace

bool Graph::uses_builtins() const {
  return std::ranges::any_of(vertices, [](const Vertex& vertex) {
    return vertex.type.linker_namespace == builtin_namespace;
  });
}

Graph reconcile(const Topology& topology, const std::vector<std::string>& namespaces,
                const std::vector<ClassInfo>& classes, Diagnostics& faults) {
  return Reconciler(topology, namespaces, classes, faults).graph();
}

}  // namespace bulkhead::config
