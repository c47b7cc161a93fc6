#include "config/classes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/declared_keys.hpp"

namespace bulkhead::config {
namespace {

std::vector<const ClassInfo*> classes_named(const Registry& registry, std::string_view name,
                                            std::string_view space) {
  std::vector<const ClassInfo*> found;
  for (const ClassInfo& type : registry.classes) {
    if (type.name == name && type.linker_namespace == space) found.push_back(&type);
  }
  return found;
}

std::string class_advice(const Registry& registry, const Component& component) {
  std::vector<const ClassInfo*> candidates;
  for (const ClassInfo& type : registry.classes) {
    if (type.name == component.class_name.text) {
      return fmt::format("{} has it: add namespace: {}", type.library.filename().string(),
                         type.linker_namespace);
    }
    const bool in_reach = type.linker_namespace == component.linker_namespace.text ||
                          type.linker_namespace == builtin_namespace;
    if (in_reach && type.role == component.role) candidates.push_back(&type);
  }
  return suggest_class(component.class_name.text, candidates);
}

}  // namespace

const ClassInfo* Registry::resolve(Component& component, const Node& shared,
                                   Diagnostics& faults) const {
  const Word& space = component.linker_namespace;
  const Word& name = component.class_name;
  if (name.text.empty()) return nullptr;
  const std::string label = component.label();
  if (std::ranges::count(namespaces, space.text) == 0) {
    faults.error(space.where,
                 fmt::format("{}: no namespace \"{}\" under bundle.namespaces", label, space.text),
                 suggest(space.text, namespaces));
    return nullptr;
  }
  auto found = classes_named(*this, name.text, space.text);
  if (found.empty()) found = classes_named(*this, name.text, builtin_namespace);
  if (component.class_is_optional && (found.empty() || found[0]->role != component.role)) {
    return nullptr;
  }
  if (found.empty()) {
    faults.error(name.where, fmt::format("{}: no class \"{}\" in this bundle", label, name.text),
                 class_advice(*this, component));
  } else if (found.size() > 1) {
    faults.error(name.where,
                 fmt::format("{}: class \"{}\" is defined twice, in {} and in {}", label, name.text,
                             found[0]->library.string(), found[1]->library.string()),
                 "rename one, or move its library under bundle.namespaces");
  } else if (found[0]->role != component.role) {
    const std::string_view role = to_string(found[0]->role);
    faults.error(name.where, fmt::format("{}: class \"{}\" is a {}", label, name.text, role),
                 fmt::format("use it as a {}, or name another class", role));
  } else {
    apply_declared_keys(*found[0], component, shared, faults);
    return found[0];
  }
  return nullptr;
}

std::string suggest_class(std::string_view typed, const std::vector<const ClassInfo*>& candidates) {
  std::vector<std::string> names;
  names.reserve(candidates.size());
  for (const ClassInfo* type : candidates) names.push_back(type->name);
  std::string advice = suggest(typed, names);
  for (const ClassInfo* type : candidates) {
    if (!advice.ends_with('"' + type->name + "\"?")) continue;
    const bool is_builtin = type->linker_namespace == builtin_namespace;
    advice.insert(
        advice.size() - 1,
        fmt::format(" ({})", is_builtin ? "built in" : type->library.filename().string()));
  }
  return advice;
}

}  // namespace bulkhead::config
