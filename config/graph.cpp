#include "config/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>

#include "config/changelog_rules.hpp"
#include "config/derived_fields.hpp"
#include "config/ordering.hpp"

namespace bulkhead::config {
namespace {

class Reconciler {
 public:
  Reconciler(const Topology& topology, const Registry& registry, Diagnostics& faults)
      : topology_(topology),
        registry_(registry),
        components_(topology.components),
        faults_(faults),
        ordering_(faults) {
    for (Component& component : components_) {
      if (ordering_.add(component.id) && component.role == Role::bolt) unfed_.insert(types_.size());
      types_.push_back(
          component.command.arguments.empty()
              ? registry.resolve(component, topology.config, faults)
              : &own_types_.emplace_back(ClassInfo{
                    .role = component.role, .name = "(command)", .streams = component.outputs}));
    }
    for (std::size_t i = 0; i < types_.size(); ++i) {
      // A built-in's `tries` is the engine's too.
      if (types_[i] == nullptr || types_[i]->linker_namespace != builtin_namespace) continue;
      Mapping config(&components_[i].config, components_[i].label() + ": config", faults);
      components_[i].tries = config.count("tries", components_[i].tries, 1'000'000);
    }
    for (const Stream& stream : topology.streams) add_stream(stream);
    order_ = ordering_.sorted("streams");
    derive_fields();
    for (const Connection& connection : connections_) {
      if (types_[connection.from] != nullptr)
        add_edge(*connection.stream, connection.from, connection.to);
    }
    for (std::size_t i = 0; i < types_.size(); ++i) {
      if (types_[i] != nullptr) check_time_field(components_[i], *types_[i]);
    }
    for (const std::size_t i : unfed_) {
      faults.error(components_[i].id.where, components_[i].label() + " has no input",
                   "add a stream to it, or remove it");
    }
  }

  Graph graph(std::vector<Plan> plans) {
    faults_.raise();
    if (faults_.count() > 0 || std::ranges::count(types_, nullptr) > 0) return {};

    Graph graph{.edges = std::move(edges_), .plans = std::move(plans)};
    std::vector<std::size_t> rank(components_.size());
    for (const std::size_t i : order_) {
      rank[i] = graph.vertices.size();
      graph.vertices.push_back({components_[i], *types_[i]});
    }
    for (Graph::Edge& edge : graph.edges) {
      edge.from = rank[edge.from];
      edge.to = rank[edge.to];
    }
    return graph;
  }

 private:
  struct Connection {
    const Stream* stream;
    std::size_t from;
    std::size_t to;
  };

  /// Goes down the graph, since a built-in's fields may follow from those of its inputs.
  void derive_fields() {
    std::vector<const ClassInfo*> declared(types_.size());
    for (std::size_t i = 0; i < types_.size(); ++i) {
      if (types_[i] != nullptr && types_[i]->linker_namespace == builtin_namespace &&
          find_deriving_class(types_[i]->name) != nullptr) {
        declared[i] = std::exchange(types_[i], nullptr);
      }
    }
    std::vector<bool> receives_time(types_.size());
    field_types_.resize(types_.size());
    emits_revisions_.resize(types_.size());
    for (const std::size_t i : order_) {
      std::vector<BoltInput> inputs;
      for (const Connection& connection : connections_) {
        if (connection.to == i) inputs.push_back(input_of(connection, receives_time));
      }
      receives_time[i] = std::ranges::any_of(inputs, &BoltInput::has_time);
      if (declared[i] == nullptr) continue;
      const bool takes_revisions = std::ranges::any_of(inputs, &BoltInput::has_revisions);
      ClassInfo& type = own_types_.emplace_back(*declared[i]);
      Derivation derived = derive_streams(*find_deriving_class(type.name), components_[i],
                                          std::move(inputs), faults_);
      type.streams = std::move(derived.streams);
      field_types_[i] = std::move(derived.types);
      emits_revisions_[i] = takes_revisions || derived.emits_revisions;
      if (!type.streams.empty()) types_[i] = &type;
    }
  }

  [[nodiscard]] BoltInput input_of(const Connection& connection,
                                   const std::vector<bool>& receives_time) const {
    BoltInput input{.stream = connection.stream, .has_time = receives_time[connection.from]};
    if (connection.stream->stream_id.text == "default") {
      input.types = field_types_[connection.from];
      input.has_revisions = emits_revisions_[connection.from];
    }
    const std::optional<EventTime>& time = components_[connection.from].event_time;
    const ClassInfo* type = types_[connection.from];
    std::vector<std::string> timed_streams;
    for (const DeclaredStream& stream :
         type != nullptr ? std::span(type->streams) : std::span<const DeclaredStream>()) {
      const bool is_taken = stream.name == connection.stream->stream_id.text;
      if (is_taken && !stream.fields.empty()) input.fields = &stream.fields;
      if (time && std::ranges::count(stream.fields, time->field.text) > 0)
        timed_streams.push_back(stream.name);
    }
    // If no stream has the field, that is the fault to report.
    if (time && (timed_streams.empty() ||
                 std::ranges::count(timed_streams, connection.stream->stream_id.text) > 0)) {
      input.has_time = true;
    }
    return input;
  }

  void check_time_field(const Component& component, const ClassInfo& type) {
    if (!component.event_time || component.event_time->field.text.empty()) return;
    const Word& field = component.event_time->field;
    std::vector<std::string> fields;
    for (const DeclaredStream& stream : type.streams) {
      for (const std::string& name : stream.fields) {
        if (std::ranges::count(fields, name) == 0) fields.push_back(name);
      }
    }
    if (std::ranges::count(fields, field.text) > 0) return;
    faults_.error(
        field.where,
        fmt::format("{}: eventTime: it emits no field \"{}\"", component.label(), field.text),
        fields.empty() ? "put eventTime on the component that emits the time"
                       : suggest(field.text, fields));
  }

  void add_stream(const Stream& stream) {
    constexpr std::string_view unknown_id = "stream: no spout or bolt has the id";
    const auto from = ordering_.find(stream.from, unknown_id);
    const auto to = ordering_.find(stream.to, unknown_id);
    if (!to) return;
    unfed_.erase(*to);
    if (components_[*to].role == Role::spout) {
      faults_.error(stream.to.where, components_[*to].label() + " cannot receive a stream");
    } else if (from) {
      ordering_.connect(*from, *to, stream.to.where);
      connections_.push_back({&stream, *from, *to});
    }
  }

  void add_edge(const Stream& stream, std::size_t from, std::size_t to) {
    const std::string source = components_[from].label();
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
                    types_[from]->library.empty()
                        ? "list them under outputFields"
                        : "list them in the class's annotation, or choose a grouping.streamId");
      return;
    }
    if (!joined_.emplace(from, index, to).second) {
      faults_.error(stream.from.where, fmt::format("the stream from \"{}\" to \"{}\" is repeated",
                                                   stream.from.text, stream.to.text));
    }
    Graph::Edge& edge = edges_.emplace_back(Graph::Edge{from, index, to, stream.grouping, {}});
    const bool is_direct = stream.grouping == Grouping::direct;
    if (direct_.emplace(std::pair(from, index), is_direct).first->second != is_direct) {
      faults_.error(
          stream.from.where,
          fmt::format("stream \"{}\" of {} is grouped by DIRECT for one bolt and not for another",
                      names[index], source),
          "declare a stream of its own for direct emits");
    }
    Component custom = stream.custom;
    if (const ClassInfo* type = registry_.resolve(custom, topology_.config, faults_))
      edge.custom = {custom, *type};
    for (const Word& field : stream.fields) {
      edge.key.push_back(std::ranges::find(fields, field.text) - fields.begin());
      if (edge.key.back() < fields.size()) continue;
      faults_.error(field.where, fmt::format("{} emits no field \"{}\"", source, field.text),
                    suggest(field.text, fields));
    }
  }

  const Topology& topology_;
  const Registry& registry_;
  std::deque<ClassInfo> own_types_;  ///< of commands, and with derived streams
  std::vector<Component> components_;
  Diagnostics& faults_;
  Ordering ordering_;
  std::vector<const ClassInfo*> types_;
  std::vector<FieldTypes> field_types_;
  std::vector<bool> emits_revisions_;
  std::vector<Connection> connections_;
  std::vector<std::size_t> order_;
  std::set<std::size_t> unfed_;
  std::set<std::tuple<std::size_t, std::size_t, std::size_t>> joined_;
  std::map<std::pair<std::size_t, std::size_t>, bool> direct_;
  std::vector<Graph::Edge> edges_;
};

/// Under at-least-once, a replay would count a record twice in a window or a join. Exactly-once
/// prevents that, but only if each spout can rewind.
Guarantee default_guarantee(const Topology& topology, const Graph& graph) {
  const auto keeps_windows = [](const Graph::Vertex& vertex) {
    return is_built_in(vertex, "aggregate") || is_built_in(vertex, "join");
  };
  const auto cannot_rewind = [&](const Graph::Vertex& vertex) {
    if (vertex.component.role != Role::spout || is_built_in(vertex, "kafka")) return false;
    const Node* path = setting_of(topology, vertex.component, "path");
    const bool is_pipe =
        path != nullptr && (path->text == "-" || path->text.starts_with("/dev/std") ||
                            path->text.starts_with("/dev/fd/"));
    return !is_built_in(vertex, "file-lines") || is_pipe;
  };
  const bool is_exactly_once = std::ranges::any_of(graph.vertices, keeps_windows) &&
                               std::ranges::none_of(graph.vertices, cannot_rewind);
  return is_exactly_once ? Guarantee::exactly_once : Guarantee::at_least_once;
}

}  // namespace

bool Graph::uses_builtins() const {
  return std::ranges::any_of(vertices, [](const Vertex& vertex) {
    return vertex.type.linker_namespace == builtin_namespace;
  });
}

std::uint32_t Graph::first_task_id(std::size_t vertex) const {
  std::uint32_t id = 1;
  for (std::size_t i = 0; i < vertex; ++i) id += vertices[i].component.parallelism;
  return id;
}

bool is_built_in(const Graph::Vertex& vertex, std::string_view class_name) {
  return vertex.type.linker_namespace == builtin_namespace && vertex.type.name == class_name;
}

const Node* setting_of(const Topology& topology, const Component& component, std::string_view key) {
  const Node* own = component.config.find(key);
  const Node* found = own != nullptr ? own : topology.config.find(key);
  return found != nullptr && found->kind != Node::Kind::null ? found : nullptr;
}

Graph reconcile(const Topology& topology, const Registry& registry, Diagnostics& faults) {
  Graph graph =
      Reconciler(topology, registry, faults).graph(make_plans(topology, registry, faults));
  graph.guarantee = topology.guarantee.value_or(default_guarantee(topology, graph));
  if (topology.state.changelog) check_changelog_rules(topology, graph, faults);
  faults.raise();
  return graph;
}

}  // namespace bulkhead::config
