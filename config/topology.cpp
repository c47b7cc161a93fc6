#include "config/topology.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace bulkhead::config {
namespace {

constexpr std::size_t longest_name = 128;
constexpr std::uint32_t default_max_pending = 1024;
constexpr std::string_view unsupported = "is not supported by this release";
constexpr std::string_view jvm_only = "only makes sense on a JVM; pass values in config";

/// The settings that a component may override.
void read_overridable(Mapping& config, Component& component) {
  component.tick = config.duration("topology.tick.tuple.freq.secs", component.tick);
  component.max_pending =
      config.count("topology.max.spout.pending", component.max_pending, 1 << 22);
}

Settings read_settings(Mapping& config) {
  Settings s;
  s.message_timeout = config.duration("topology.message.timeout.secs", s.message_timeout);
  s.start_timeout = config.duration("topology.start.timeout.secs", s.start_timeout);
  s.stuck_after = config.duration("topology.stuck.call.secs", s.stuck_after);
  s.restart_delay = config.duration("topology.restart.delay.secs", s.restart_delay);
  s.restart_limit = config.count("topology.restart.limit", s.restart_limit, 1'000'000'000);
  s.queue_bytes = config.count("topology.queue.bytes", s.queue_bytes, 1 << 30);
  return s;
}

Component read_component(const Node& node, Component component, Diagnostics& faults) {
  Mapping keys(&node, std::string(to_string(component.role)), faults);
  component.id = keys.required_word("id");
  if (!component.id.text.empty()) {
    check_name(component.id, keys);
    keys.relabel(fmt::format("{} \"{}\"", to_string(component.role), component.id.text));
  }
  component.class_name = keys.word("className").value_or(component.id);
  component.linker_namespace =
      keys.word("namespace").value_or(Word{std::string(default_namespace), node.where});
  component.parallelism = keys.count("parallelism", 1, 1'000'000);
  Mapping config = keys.mapping("config");
  read_overridable(config, component);
  component.config = config.node();
  keys.refuse({"command", "outputFields"}, unsupported);
  keys.refuse({"constructorArgs", "properties", "configMethods", "factory", "factoryArgs"},
              jvm_only);
  keys.refuse_unknown();
  return component;
}

Stream read_stream(const Node& node, Diagnostics& faults) {
  Mapping keys(&node, "stream", faults);
  Stream stream{.from = keys.required_word("from"), .to = keys.required_word("to")};
  keys.find("name");  // Flux's label for a stream, which means nothing
  Mapping grouping = keys.mapping("grouping");
  stream.grouping = static_cast<Grouping>(grouping.choice("type", {"SHUFFLE", "FIELDS", "GLOBAL"}));
  stream.stream_id = grouping.word("streamId").value_or(Word{"default", stream.from.where});
  stream.fields = grouping.words("args");
  if (stream.grouping == Grouping::fields && stream.fields.empty()) {
    grouping.error(grouping.node().where, "FIELDS needs args, the fields to group by");
  } else if (!stream.fields.empty() && grouping.find("type") == nullptr) {
    grouping.error(stream.fields.front().where, "args needs a type", "add type: FIELDS");
  }
  grouping.refuse({"customClass"}, unsupported);
  grouping.refuse_unknown();
  keys.refuse_unknown();
  return stream;
}

}  // namespace

Topology read_topology(const Node& root, const Limits& limits, Diagnostics& faults) {
  Mapping keys(&root, "", faults);
  if (root.kind == Node::Kind::null) faults.fatal(root.where, "there is no topology in this file");
  if (root.kind != Node::Kind::map) faults.raise();

  Topology topology;
  const Word name = keys.required_word("name");
  if (!name.text.empty()) check_name(name, keys);
  topology.name = name.text;
  if (const auto worker = keys.word("worker")) {
    check_name(*worker, keys);
    topology.worker = worker->text;
  }
  topology.guarantee =
      static_cast<Guarantee>(keys.choice("guarantee", {"at-least-once", "at-most-once"}));

  Mapping config = keys.mapping("config");
  topology.config = config.node();
  topology.settings = read_settings(config);
  Component defaults{.max_pending = default_max_pending};
  read_overridable(config, defaults);

  std::uint64_t tasks = 0;
  for (const Role role : {Role::spout, Role::bolt}) {
    defaults.role = role;
    for (const Node& node : keys.list(role == Role::spout ? "spouts" : "bolts")) {
      tasks += topology.components.emplace_back(read_component(node, defaults, faults)).parallelism;
      if (topology.components.size() > limits.components.value) {
        faults.fatal(node.where, limits.components.refusal("the number of components"));
      }
      if (tasks > limits.tasks.value) {
        faults.fatal(node.where, limits.tasks.refusal("the number of tasks"));
      }
    }
    if (topology.components.empty() && role == Role::spout) {
      keys.error(root.where, "the topology has no spout", "list at least one under spouts");
    }
  }
  for (const Node& node : keys.list("streams")) {
    topology.streams.push_back(read_stream(node, faults));
  }

  keys.find("bundle");
  keys.refuse({"includes", "limits", "pipelines", "tasks"}, unsupported);
  keys.refuse({"components", "topologySource"}, jvm_only);
  keys.refuse_unknown();
  return topology;
}

bool is_name(std::string_view text) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
  };
  return !text.empty() && text.size() <= longest_name &&
         std::isalnum(static_cast<unsigned char>(text.front())) != 0 &&
         std::ranges::all_of(text, allowed);
}

void check_name(const Word& name, const Mapping& owner) {
  if (is_name(name.text)) return;
  owner.error(name.where, fmt::format("\"{}\" is not a valid name", name.text),
              fmt::format("use up to {} ASCII letters, digits, '.', '_' and '-', starting with a "
                          "letter or digit",
                          longest_name));
}

std::string_view to_string(Role role) { return role == Role::spout ? "spout" : "bolt"; }

}  // namespace bulkhead::config
