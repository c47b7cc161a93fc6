#include "config/declared_keys.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <sstream>

#include "config/limits.hpp"
#include "config/number.hpp"

namespace bulkhead::config {
namespace {

template <class Number>
bool parses_as(std::string_view text) {
  const Node plain{.kind = Node::Kind::scalar, .text = std::string(text)};
  if (std::holds_alternative<std::int64_t>(plain.typed())) return true;
  if (text.starts_with('+')) text.remove_prefix(1);
  return parse_number<Number>(text).has_value();
}

struct KeyType {
  std::string_view name;
  std::string_view description;
  Node::Kind kind;
  bool (*accepts)(const std::string& text) = [](const std::string&) { return true; };
};

const std::array<KeyType, 8> key_types{{
    {"string", "some text", Node::Kind::scalar},
    {"path", "a path", Node::Kind::scalar, [](const auto& text) { return !text.empty(); }},
    {"integer", "a whole number", Node::Kind::scalar,
     [](const auto& text) { return parses_as<std::int64_t>(text); }},
    {"double", "a number", Node::Kind::scalar,
     [](const auto& text) { return parses_as<double>(text); }},
    {"bool", "true or false", Node::Kind::scalar,
     [](const auto& text) { return parse_flag(text).has_value(); }},
    {"duration", "a time, such as 30, 1.5 or 250ms", Node::Kind::scalar,
     [](const auto& text) { return parse_duration(text).has_value(); }},
    {"list", "a list", Node::Kind::list},
    {"map", "a mapping", Node::Kind::map},
}};

class KeyChecker {
 public:
  KeyChecker(const ClassInfo& type, Component& component, Diagnostics& faults)
      : type_(type), component_(component), faults_(faults) {}

  void refuse_unknown() const {
    std::vector<std::string> names;
    names.reserve(type_.keys.size());
    for (const DeclaredKey& key : type_.keys) names.push_back(key.name);
    for (const Node& key : component_.config.keys) {
      if (key.text.starts_with("topology.") || std::ranges::count(names, key.text) > 0) continue;
      error(key.where, "unknown key " + key.describe(), suggest(key.text, names));
    }
  }

  void apply(const DeclaredKey& key, const Node& shared) {
    const bool optional = key.type.ends_with('?');
    const std::string type = key.type.substr(0, key.type.size() - (optional ? 1 : 0));
    for (const Node* place : {static_cast<const Node*>(&component_.config), &shared}) {
      const Node* value = place->find(key.name);
      if (value == nullptr || value->kind == Node::Kind::null) continue;
      if (value->kind != Node::Kind::secret) check(key.name, type, *value);
      return;
    }
    if (key.fallback) {
      Node value = Node::scalar(*key.fallback, component_.class_name.where);
      value.quoted = type == "string" || type == "path";
      component_.config.set(key.name, value);
      check(key.name, type, value, "the class's default for ");
    } else if (!optional) {
      error(component_.id.where, key.name + " is missing",
            fmt::format("class \"{}\" needs it, as {}", type_.name, type));
    }
  }

 private:
  void check(const std::string& key, const std::string& type, const Node& value,
             std::string_view lead = {}) {
    if (type == "any") return;
    if (type.find('|') != std::string::npos) {
      choose(key, type, value);
      return;
    }
    const auto* known = std::ranges::find(key_types, type, &KeyType::name);
    if (known == key_types.end()) {
      std::vector<std::string> names{"any"};
      for (const KeyType& candidate : key_types) names.emplace_back(candidate.name);
      error(component_.class_name.where,
            fmt::format("the class declares {} with the unknown type \"{}\"", key, type),
            suggest(type, names));
    } else if (value.kind != known->kind || !known->accepts(value.text)) {
      error(value.where, fmt::format("{}{} must be {}, not {}", lead, key, known->description,
                                     value.describe()));
    }
  }

  /// The class gets its own spelling, whatever the case that was typed.
  void choose(const std::string& key, const std::string& type, const Node& value) {
    std::vector<std::string> choices;
    std::istringstream parts(type);
    for (std::string choice; std::getline(parts, choice, '|'); choices.push_back(choice)) {
      if (strcasecmp(choice.c_str(), value.text.c_str()) != 0) continue;
      if (choice != value.text) component_.config.set(key, Node::scalar(choice, value.where));
      return;
    }
    error(value.where, fmt::format("{} cannot be {}", key, value.describe()),
          suggest(value.text, choices));
  }

  void error(const Location& where, std::string_view what, std::string advice = {}) const {
    faults_.error(where, fmt::format("{}: config: {}", component_.label(), what),
                  std::move(advice));
  }

  const ClassInfo& type_;
  Component& component_;
  Diagnostics& faults_;
};

}  // namespace

void apply_declared_keys(const ClassInfo& type, Component& component, const Node& shared,
                         Diagnostics& faults) {
  const Node::Kind kind = component.config.kind;
  if (type.keys.empty() || (kind != Node::Kind::map && kind != Node::Kind::null)) return;
  KeyChecker checker(type, component, faults);
  checker.refuse_unknown();
  for (const DeclaredKey& key : type.keys) checker.apply(key, shared);
}

}  // namespace bulkhead::config
