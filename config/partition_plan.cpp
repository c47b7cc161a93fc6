#include "config/partition_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace bulkhead::config {
namespace {

class PartitionPlanner {
 public:
  PartitionPlanner(const Topology& topology, const Graph& whole)
      : topology_(topology), whole_(whole), ranks_(whole.vertices.size()) {}

  PartitionPlan plan() {
    read_cluster();
    add_components(Role::spout);
    for (const Graph::Edge& edge : whole_.edges) {
      if (is_cut(whole_, edge)) add_reader(edge);
    }
    add_components(Role::bolt);
    auto repartition = plan_.repartitions.begin();
    for (Graph::Edge edge : whole_.edges) {
      const bool goes_through_topic = is_cut(whole_, edge);
      edge.from = ranks_[edge.from];
      edge.to = ranks_[edge.to];
      if (goes_through_topic) {
        add_writer(edge, *repartition);
        edge.from = repartition->reader;
        edge.stream = 0;
        ++repartition;
      }
      plan_.graph.edges.push_back(std::move(edge));
    }
    return std::move(plan_);
  }

 private:
  [[nodiscard]] std::string text_of(const Component& component, std::string_view key) const {
    const Node* setting = setting_of(topology_, component, key);
    return setting != nullptr ? setting->text : "";
  }

  void read_cluster() {
    for (const Graph::Vertex& vertex : whole_.vertices) {
      if (!is_built_in(vertex, "kafka") && !is_built_in(vertex, "kafka-sink")) continue;
      const Component& component = vertex.component;
      plan_.properties["bootstrap.servers"] =
          fmt::format("{}", fmt::join(names_in(setting_of(topology_, component, "brokers")), ","));
      const Node* given = setting_of(topology_, component, "properties");
      for (std::size_t i = 0; given != nullptr && i < given->keys.size(); ++i)
        plan_.properties[given->keys[i].text] = given->items[i].text;
      if (plan_.group.empty() && component.role == Role::spout)
        plan_.group = text_of(component, "group");
    }
    if (plan_.group.empty()) plan_.group = topology_.name;
    plan_.changelog_topic = plan_.group + "-changelog";
    plan_.dead_letter_topic = plan_.group + "-dead-letters";
  }

  std::size_t add_vertex(Graph::Vertex vertex, std::optional<std::size_t> origin) {
    vertex.component.parallelism = 1;
    plan_.graph.vertices.push_back(std::move(vertex));
    plan_.origins.push_back(origin);
    return plan_.origins.size() - 1;
  }

  void add_components(Role role) {
    for (std::size_t i = 0; i < whole_.vertices.size(); ++i) {
      const Graph::Vertex& vertex = whole_.vertices[i];
      const Component& it = vertex.component;
      if (it.role != role) continue;
      ranks_[i] = add_vertex(vertex, i);
      if (is_built_in(vertex, "kafka")) {
        plan_.sources.push_back(
            {ranks_[i], names_in(setting_of(topology_, it, "topics")), text_of(it, "start")});
      } else if (is_built_in(vertex, "kafka-sink")) {
        plan_.sinks.push_back({ranks_[i], text_of(it, "topic"), text_of(it, "format"),
                               text_of(it, "keyField"), text_of(it, "headersField"),
                               text_of(it, "timestampField")});
      }
    }
  }

  [[nodiscard]] bool has_timed_output(std::size_t vertex) const {
    std::vector<bool> is_timed;
    for (std::size_t i = 0; i <= vertex; ++i) {
      const auto brings_time = [&](const Graph::Edge& edge) {
        return edge.to == i && is_timed[edge.from];
      };
      is_timed.push_back(whole_.vertices[i].component.event_time ||
                         std::ranges::any_of(whole_.edges, brings_time));
    }
    return is_timed.back();
  }

  void add_reader(const Graph::Edge& edge) {
    const Graph::Vertex& from = whole_.vertices[edge.from];
    const DeclaredStream& stream = from.type.streams[edge.stream];
    const std::string& to = whole_.vertices[edge.to].component.id.text;
    std::string origin = from.component.id.text;
    if (stream.name != "default") origin += '.' + stream.name;

    Component reader{.role = Role::spout, .id = {origin + '>' + to}};
    reader.max_pending = whole_.vertices.front().component.max_pending;
    reader.tries = whole_.vertices.front().component.tries;
    reader.stands_for = from.component.id.text;
    // It names no field, since each tuple comes with its time.
    if (has_timed_output(edge.from)) reader.event_time.emplace();
    const ClassInfo type{Role::spout, "(repartition)", std::string(builtin_namespace), {},
                         0,           {stream}};

    std::vector<std::string> key;
    key.reserve(edge.key.size());
    for (const std::size_t position : edge.key) key.push_back(stream.fields[position]);
    plan_.repartitions.push_back(
        {.topic = fmt::format("{}-{}-{}-repartition", plan_.group, origin, to),
         .reader = add_vertex({reader, type}, std::nullopt),
         .key = edge.key,
         .shape = fmt::format("{}({}) to {} by [{}]", origin, fmt::join(stream.fields, ", "), to,
                              fmt::join(key, ", "))});
  }

  void add_writer(const Graph::Edge& edge, PartitionPlan::Repartition& repartition) {
    Graph::Vertex writer = plan_.graph.vertices[repartition.reader];
    writer.component = {.id = {writer.component.id.text + ":writer"}};
    writer.type.role = Role::bolt;
    writer.type.streams = {{"default"}};
    repartition.writer = add_vertex(std::move(writer), std::nullopt);
    repartition.bolt = edge.to;
    plan_.graph.edges.push_back({edge.from, edge.stream, repartition.writer, Grouping::shuffle});
  }

  const Topology& topology_;
  const Graph& whole_;
  std::vector<std::size_t> ranks_;  ///< for each vertex of the whole graph, the plan's
  PartitionPlan plan_;
};

}  // namespace

bool is_cut(const Graph& graph, const Graph::Edge& edge) {
  // These keep nothing from one tuple to the next.
  constexpr std::array stateless{"json-decode", "kafka-sink", "log"};
  const auto is_its_bolt = [&](const char* name) {
    return is_built_in(graph.vertices[edge.to], name);
  };
  return (edge.grouping == Grouping::fields || edge.grouping == Grouping::global) &&
         std::ranges::none_of(stateless, is_its_bolt);
}

std::vector<std::string> names_in(const Node* setting) {
  std::vector<std::string> names;
  if (setting == nullptr || setting->kind == Node::Kind::secret) return names;
  for (const Node& item : setting->items) {
    if (item.kind == Node::Kind::scalar) names.push_back(item.text);
  }
  std::string text = setting->text;
  std::ranges::replace(text, ',', ' ');
  std::istringstream words(text);
  for (std::string name; words >> name;) names.push_back(name);
  return names;
}

PartitionPlan PartitionPlan::of(const Topology& topology, const Graph& whole) {
  return PartitionPlanner(topology, whole).plan();
}

}  // namespace bulkhead::config
