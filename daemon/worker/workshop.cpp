#include "daemon/worker/workshop.hpp"

#include "daemon/protocol/installation.hpp"

namespace bulkhead::worker {

host::Environment& Workshop::environment(const config::Component& component) {
  const std::lock_guard lock(mutex_);
  return environments_.try_emplace(&component, assignment_, component, shared_, least_level_)
      .first->second;
}

host::NativeTask Workshop::native(const config::Component& component, const config::ClassInfo& type,
                                  std::uint32_t task_index) {
  return {code_.annotation(type),
          {assignment_.topology, type.linker_namespace, component.id.text, task_index},
          component.parallelism,
          &environment(component)};
}

posix::Launch Workshop::launch(const config::Component& component) const {
  const config::Command& command = component.command;
  posix::Launch launch{.keeper = protocol::installation().keeper,
                       .folder = assignment_.data_folder};
  for (const config::Word& argument : command.arguments) launch.arguments.push_back(argument.text);
  const auto script = assignment_.scripts.find(component.label());
  if (const auto at = command.script(); at && script != assignment_.scripts.end()) {
    launch.arguments[*at] = script->second;
  }
  for (std::size_t i = 0; i < command.environment.keys.size(); ++i) {
    launch.variables[command.environment.keys[i].text] = command.environment.items[i].text;
  }
  launch.variables.insert({{"BULKHEAD_TOPOLOGY", assignment_.topology},
                           {"BULKHEAD_COMPONENT", component.id.text},
                           {"BULKHEAD_BUNDLE", assignment_.bundle_folder},
                           {"BULKHEAD_DATA", assignment_.data_folder}});
  return launch;
}

}  // namespace bulkhead::worker
