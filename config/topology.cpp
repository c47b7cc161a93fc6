#include "config/topology.hpp"

#include <fmt/core.h>

#include "config/multilang.hpp"

namespace bulkhead::config {
namespace {

constexpr std::uint32_t default_max_pending = 1024;
constexpr std::string_view jvm_only = "only makes sense on a JVM; pass values in config";

/// The settings that a component may override.
void read_overridable(Mapping& config, Component& component) {
  component.tick = config.duration("topology.tick.tuple.freq.secs", component.tick);
  component.max_pending =
      config.count("topology.max.spout.pending", component.max_pending, 1 << 22);
  component.tries = config.count("topology.record.tries", component.tries, 1'000'000);
}

Settings read_settings(Mapping& config) {
  Settings s;
  s.message_timeout = config.duration("topology.message.timeout.secs", s.message_timeout);
  s.start_timeout = config.duration("topology.start.timeout.secs", s.start_timeout);
  s.stuck_after = config.duration("topology.stuck.call.secs", s.stuck_after);
  s.restart_delay = config.duration("topology.restart.delay.secs", s.restart_delay);
  if (config.find("topology.restart.limit") != nullptr)
    s.restart_limit = config.count("topology.restart.limit", 1, 1'000'000'000);
  s.lone_record_timeout = config.duration("topology.record.alone.secs", s.lone_record_timeout);
  s.task_grace = config.duration("topology.task.grace.secs", s.task_grace);
  s.subprocess_timeout = config.duration("topology.subprocess.timeout.secs", s.subprocess_timeout);
  s.checkpoint_interval =
      config.duration("topology.checkpoint.interval.secs", s.checkpoint_interval);
  s.spin = config.duration("topology.spin.secs", s.spin, Mapping::Zero::allowed);
  s.queue_bytes = config.count("topology.queue.bytes", s.queue_bytes, 1 << 30);
  if (config.find("topology.log.level") != nullptr)
    s.log_level = static_cast<int>(config.choice("topology.log.level", level_names));
  Mapping concealed = config.mapping(conceal_key);
  for (const Node& label : concealed.node().keys)
    s.concealed[label.text] = concealed.word(label.text).value_or(Word{}).text;
  return s;
}

EventTime read_event_time(Mapping keys) {
  EventTime time{.field = keys.required_word("field")};
  time.lag = keys.duration("lag", time.lag, Mapping::Zero::allowed);
  time.idle = keys.duration("idle", time.idle);
  time.max_ahead = keys.duration("maxAhead", time.max_ahead);
  time.advances_when_quiet = keys.choice("whenQuiet", {"wait", "advance"}) == 1;
  keys.refuse_unknown();
  return time;
}

StateSettings read_state(Mapping keys, const Resources& limits) {
  constexpr std::uint64_t least_memory = 4 << 20;
  StateSettings state{static_cast<Backend>(keys.choice("backend", backend_names))};
  if (const auto memory = keys.word("memory")) {
    state.memory = parse_size(memory->text).value_or(0);
    if (state.memory < least_memory) {
      keys.error(memory->where, fmt::format("memory cannot be \"{}\"", memory->text),
                 fmt::format("give {} or more, such as 512MiB", format_size(least_memory)));
    } else if (limits.memory > 0 && state.memory >= limits.memory) {
      keys.error(memory->where, "memory must be less than limits.memory",
                 "omit it to use a share of limits.memory");
    }
  }
  if (const Node* changelog = keys.find("changelog")) {
    if (keys.choice("changelog", {"none", "kafka"}) == 1) state.changelog = changelog->where;
  }
  state.is_per_node = keys.flag("perNode");
  keys.refuse_unknown();
  return state;
}

Component read_component(const Node& node, Component component, Diagnostics& faults) {
  Mapping keys(&node, std::string(to_string(component.role)), faults);
  read_id(keys, component);
  component.parallelism = keys.count("parallelism", 1, 1'000'000);
  component.own_threads = keys.choice("threads", {"shared", "own"}) == 1;
  component.config = keys.mapping("config").node();
  if (keys.find("eventTime") != nullptr)
    component.event_time = read_event_time(keys.mapping("eventTime"));
  if (read_multilang(keys, component)) {
    component.own_threads = true;
    warn_of_flux_types(component.config, faults);
  } else {
    read_class(keys, component);
    keys.refuse({"constructorArgs", "configMethods"}, jvm_only);
  }
  if (component.config.kind == Node::Kind::map) {
    Mapping config(&component.config, component.label() + ": config", faults);
    read_overridable(config, component);
    config.warn_of_near_misses();
  }
  keys.refuse({"properties", "factory", "factoryArgs"}, jvm_only);
  keys.refuse_unknown();
  return component;
}

/// `customClass` is a name, or as in Flux a mapping with `className`.
Component read_custom_grouping(Mapping& grouping, const Word& from) {
  Component custom{.role = Role::grouping, .id = from};
  const Node* written = grouping.find("customClass");
  if (written == nullptr || written->kind != Node::Kind::map) {
    custom.class_name = grouping.required_word("customClass");
    custom.linker_namespace = {std::string(default_namespace), from.where};
    return custom;
  }
  Mapping keys = grouping.mapping("customClass");
  read_class(keys, custom);
  custom.class_name = keys.required_word("className");
  custom.config = keys.mapping("config").node();
  keys.refuse({"constructorArgs", "properties", "configMethods"}, jvm_only);
  keys.refuse_unknown();
  return custom;
}

Stream read_stream(const Node& node, Diagnostics& faults) {
  Mapping keys(&node, "stream", faults);
  Stream stream{.from = keys.required_word("from"), .to = keys.required_word("to")};
  keys.find("name");  // Flux's label for a stream, which means nothing
  Mapping grouping = keys.mapping("grouping");
  stream.grouping = static_cast<Grouping>(grouping.choice("type", grouping_names));
  const Node* type = grouping.find("type");
  stream.grouping_place = type != nullptr ? type->where : stream.to.where;
  stream.stream_id = grouping.word("streamId").value_or(Word{"default", stream.from.where});
  stream.fields = grouping.words("args");
  const bool is_keyed =
      stream.grouping == Grouping::fields || stream.grouping == Grouping::partial_key;
  if (!is_keyed && type != nullptr) stream.fields.clear();
  if (is_keyed && stream.fields.empty()) {
    grouping.error(grouping.node().where,
                   grouping_names[static_cast<std::size_t>(stream.grouping)] +
                       " needs args, the fields to group by");
  } else if (!stream.fields.empty() && type == nullptr) {
    grouping.error(stream.fields.front().where, "args needs a type", "add type: FIELDS");
  }
  if (stream.grouping == Grouping::custom) {
    stream.custom = read_custom_grouping(grouping, stream.from);
  } else {
    grouping.refuse({"customClass"}, "needs type: CUSTOM");
  }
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
  if (keys.find("guarantee") != nullptr)
    topology.guarantee = static_cast<Guarantee>(keys.choice("guarantee", guarantee_names));
  topology.limits = read_resources(keys.mapping("limits"));
  topology.state = read_state(keys.mapping("state"), topology.limits);

  Mapping config = keys.mapping("config");
  topology.config = config.node();
  topology.settings = read_settings(config);
  Component defaults{.max_pending = default_max_pending};
  read_overridable(config, defaults);
  config.warn_of_near_misses();

  std::uint64_t count = 0;
  std::uint64_t tasks = 0;
  const auto admit = [&](const Node& node, const Component& added) {
    if (++count > limits.components.value) {
      faults.fatal(node.where, limits.components.refusal("the number of components"));
    }
    tasks += added.parallelism;
    if (tasks > limits.tasks.value) {
      faults.fatal(node.where, limits.tasks.refusal("the number of tasks"));
    }
  };
  for (const Role role : {Role::spout, Role::bolt}) {
    defaults.role = role;
    for (const Node& node : keys.list(role == Role::spout ? "spouts" : "bolts")) {
      admit(node, topology.components.emplace_back(read_component(node, defaults, faults)));
    }
  }
  const auto is_multilang = [](const Component& it) { return !it.command.arguments.empty(); };
  if (std::ranges::any_of(topology.components, is_multilang))
    warn_of_flux_types(topology.config, faults);
  for (const Node& node : keys.list("pipelines")) {
    admit(node, topology.pipelines.emplace_back(read_pipeline(node, faults)));
  }
  for (const Node& node : keys.list("tasks")) {
    admit(node, topology.tasks.emplace_back(read_task(node, faults)));
  }
  if (topology.pipelines.empty() &&
      (topology.components.empty() || topology.components.front().role != Role::spout)) {
    keys.error(root.where, "the topology has no spout and no pipeline",
               "list at least one under spouts or pipelines");
  }
  for (const Node& node : keys.list("streams")) {
    topology.streams.push_back(read_stream(node, faults));
  }

  keys.find("bundle");
  keys.find("includes");
  keys.refuse({"components", "topologySource"}, jvm_only);
  keys.refuse_unknown();
  return topology;
}

std::vector<Component*> Topology::all_components() {
  std::vector<Component*> all;
  all.reserve(components.size() + streams.size() + pipelines.size() + tasks.size());
  for (Stream& stream : streams) all.push_back(&stream.custom);
  for (Component& component : components) all.push_back(&component);
  for (Pipeline& pipeline : pipelines) all.push_back(&pipeline);
  for (Task& task : tasks) all.push_back(&task);
  return all;
}

}  // namespace bulkhead::config
