#include "config/changelog_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>

#include "config/partition_plan.hpp"

namespace bulkhead::config {
namespace {

bool is_written_alike(const Node& a, const Node& b) {
  return a.text == b.text && std::ranges::equal(a.items, b.items, is_written_alike);
}

class ChangelogRules {
 public:
  ChangelogRules(const Topology& topology, const Graph& graph, Diagnostics& faults)
      : topology_(topology), graph_(graph), faults_(faults) {}

  void check() {
    check_topology();
    for (const Graph::Vertex& vertex : graph_.vertices) check_component(vertex);
    for (const Stream& stream : topology_.streams) check_grouping(stream);
    check_streams_behind_cuts();
  }

 private:
  void refuse(const Location& where, const std::string& what, std::string advice) {
    faults_.error(where, "with a changelog, " + what, std::move(advice));
  }

  void check_topology() {
    const Location where = topology_.state.changelog.value_or(Location{});
    if (graph_.guarantee != Guarantee::exactly_once) {
      refuse(where, "output, state and offsets commit in one transaction",
             "add `guarantee: exactly-once`");
    }
    if (topology_.state.is_per_node)
      refuse(where, "state belongs to partitions, and not to nodes", "remove perNode");
    for (const Pipeline& pipeline : topology_.pipelines) {
      refuse(pipeline.id.where, pipeline.label() + " would run once on each node",
             "move it to a topology of its own");
    }
  }

  void check_component(const Graph::Vertex& vertex) {
    const Component& it = vertex.component;
    const auto is = [&](const char* name) { return is_built_in(vertex, name); };
    if (it.parallelism > 1) {
      refuse(it.id.where, it.label() + " has one task for each partition", "remove parallelism");
    }
    if (!it.command.arguments.empty()) {
      refuse(it.id.where,
             it.label() + " cannot be a command, whose memory would not follow its partition",
             "run it in a separate topology, and connect the two through a topic");
    } else if (it.role == Role::spout && !is("kafka")) {
      refuse(it.id.where,
             it.label() +
                 " must be a `kafka` spout, since only a topic's partitions can move between nodes",
             "copy its records to a topic in a topology of its own");
    } else if (is("file-sink") || is("postgres-sink") || is("http-sink")) {
      refuse(it.id.where,
             it.label() +
                 " cannot join Kafka's transaction, and would lose or repeat rows when a partition "
                 "moves",
             "write to a topic with kafka-sink, and copy from there in a topology of its own");
    }
    if (is("kafka") || is("kafka-sink")) check_cluster(it);
    if (is("kafka")) check_source(it);
    if (is("kafka")) check_not_internal(setting_of(topology_, it, "topics"));
    if (is("kafka-sink")) check_not_internal(setting_of(topology_, it, "topic"));
  }

  /// The spouts come first, so the group is known.
  void check_not_internal(const Node* topics) {
    const auto group = settings_.find("group");
    if (group == settings_.end()) return;
    const std::string prefix = group->second.second->text + '-';
    for (const std::string& topic : names_in(topics)) {
      if (topic == prefix + "changelog" || topic == prefix + "dead-letters" ||
          (topic.starts_with(prefix) && topic.ends_with("-repartition"))) {
        refuse(topics->where, fmt::format("\"{}\" is the name of an internal topic", topic),
               "choose another topic, or another group");
      }
    }
  }

  /// All components share the node's clients, so they must agree on each setting.
  void require_agreement(const Component& component, const std::string& name, const Node* value,
                         const std::string& why) {
    if (value == nullptr) return;
    const auto& [first, given] = settings_.try_emplace(name, &component, value).first->second;
    const std::vector<std::string> names = names_in(value);
    if (is_written_alike(*given, *value) || (!names.empty() && names == names_in(given))) return;
    refuse(value->where,
           fmt::format("{} must have the same {} as {}, since {}", component.label(), name,
                       first->label(), why),
           {});
  }

  void check_cluster(const Component& component) {
    static const std::set<std::string_view> own_properties{"bootstrap.servers",
                                                           "enable.partition.eof",
                                                           "group.id",
                                                           "group.instance.id",
                                                           "group.protocol",
                                                           "isolation.level",
                                                           "metadata.broker.list",
                                                           "partition.assignment.strategy",
                                                           "transactional.id"};
    require_agreement(component, "brokers", setting_of(topology_, component, "brokers"),
                      "a transaction cannot span two clusters");
    const Node* properties = setting_of(topology_, component, "properties");
    for (std::size_t i = 0; properties != nullptr && i < properties->keys.size(); ++i) {
      const Node& name = properties->keys[i];
      if (own_properties.contains(name.text))
        refuse(name.where, "Bulkhead sets " + name.text + " itself", "remove it from properties");
      require_agreement(component, "property " + name.text, &properties->items[i],
                        "they share the node's clients");
    }
  }

  void check_source(const Component& spout) {
    const Node* group = setting_of(topology_, spout, "group");
    if (group == nullptr) {
      group = &default_groups_.emplace_back(Node::scalar(topology_.name, spout.id.where));
    }
    require_agreement(spout, "group", group, "one consumer group assigns all partitions");
    if (group != nullptr && group->kind == Node::Kind::scalar && !is_name(group->text)) {
      refuse(group->where, "the group's name is the prefix of the internal topics",
             "use letters, digits, dots, dashes and underscores");
    }
    const Node* topics = setting_of(topology_, spout, "topics");
    for (const std::string& topic : names_in(topics)) {
      if (topic.starts_with('^')) {
        refuse(topics->where,
               spout.label() + " cannot read a pattern, which nodes could match differently",
               "list the topics");
      } else if (!topics_.insert(topic).second) {
        refuse(topics->where, fmt::format("topic \"{}\" can be read only once", topic),
               "give one spout several streams");
      }
    }
  }

  void check_grouping(const Stream& stream) {
    constexpr std::array refused{Grouping::all, Grouping::direct, Grouping::custom};
    if (std::ranges::count(refused, stream.grouping) == 0) return;
    refuse(stream.grouping_place,
           fmt::format("a stream cannot be grouped by {}, since it would not reach the tasks of "
                       "other partitions",
                       grouping_names[static_cast<std::size_t>(stream.grouping)]),
           "use FIELDS, GLOBAL or SHUFFLE");
  }

  void check_streams_behind_cuts() {
    std::set<std::size_t> behind_cut;
    for (std::size_t i = 0; i < graph_.vertices.size(); ++i) {
      const Component& component = graph_.vertices[i].component;
      for (const Graph::Edge& edge : graph_.edges) {
        if (edge.to != i) continue;
        if (is_cut(graph_, edge)) check_stream_name(edge);
        if (is_cut(graph_, edge) || behind_cut.contains(edge.from)) behind_cut.insert(i);
      }
      if (!behind_cut.contains(i) || !component.event_time) continue;
      refuse(component.event_time->field.where,
             component.label() +
                 " cannot have an eventTime behind a FIELDS or GLOBAL grouping, where the records "
                 "of all partitions are mixed",
             "put eventTime on a component before that grouping");
    }
  }

  void check_stream_name(const Graph::Edge& edge) {
    const Graph::Vertex& from = graph_.vertices[edge.from];
    const std::string& name = from.type.streams[edge.stream].name;
    if (is_name(name)) return;
    refuse(from.component.id.where,
           fmt::format("the stream \"{}\" of {} goes into the name of a topic", name,
                       from.component.label()),
           "use letters, digits, dots, dashes and underscores");
  }

  const Topology& topology_;
  const Graph& graph_;
  Diagnostics& faults_;
  /// By name, who has given a setting first, and its value.
  std::map<std::string, std::pair<const Component*, const Node*>> settings_;
  std::deque<Node> default_groups_;
  std::set<std::string> topics_;
};

}  // namespace

void check_changelog_rules(const Topology& topology, const Graph& graph, Diagnostics& faults) {
  ChangelogRules(topology, graph, faults).check();
}

}  // namespace bulkhead::config
