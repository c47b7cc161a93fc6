#include "config/component.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace bulkhead::config {
namespace {

constexpr std::size_t longest_name = 128;

}  // namespace

std::optional<std::size_t> Command::script() const {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::filesystem::path path = arguments[i].text;
    if (i == 0 ? path.is_absolute() || !path.has_parent_path() : path.string().starts_with('-')) {
      continue;
    }
    return path.is_relative() && !path.empty() ? std::optional(i) : std::nullopt;
  }
  return std::nullopt;
}

std::string Component::label() const {
  return fmt::format("{}{} \"{}\"", to_string(role), role == Role::grouping ? " from" : "",
                     id.text);
}

void read_id(Mapping& keys, Component& component) {
  component.id = keys.required_word("id");
  if (component.id.text.empty()) return;
  check_name(component.id, keys);
  keys.relabel(component.label());
}

void read_class(Mapping& keys, Component& component) {
  component.class_name = keys.word("className").value_or(component.id);
  component.linker_namespace =
      keys.word("namespace").value_or(Word{std::string(default_namespace), keys.node().where});
}

Command read_command(Mapping& keys, const Node* written) {
  Command command;
  if (written != nullptr && written->kind == Node::Kind::list && !written->items.empty()) {
    for (const Node& item : written->items) {
      command.arguments.push_back({item.text, item.where});
      if (item.kind == Node::Kind::scalar && item.text.find('\0') == std::string::npos) continue;
      keys.error(item.where, "each of command must be some text, not " + item.describe());
    }
  } else if (written != nullptr) {
    keys.error(written->where, "command must be a list of arguments, not " + written->describe(),
               "no shell splits it, so write [program, argument, ...]");
    command.arguments.emplace_back();
  }
  const Mapping environment = keys.mapping("env");
  command.environment = environment.node();
  for (std::size_t i = 0; i < environment.node().keys.size(); ++i) {
    const Node& name = environment.node().keys[i];
    const Node::Kind kind = environment.node().items[i].kind;
    if (name.text.empty() || name.text.find('=') != std::string::npos) {
      environment.error(name.where, name.describe() + " cannot name a variable");
    } else if (kind == Node::Kind::list || kind == Node::Kind::map) {
      environment.error(name.where, name.text + " must be some text");
    }
  }
  return command;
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

std::string_view to_string(Role role) {
  constexpr std::array names{"spout", "bolt", "task", "pipeline", "grouping"};
  return names.at(static_cast<std::size_t>(role));
}

}  // namespace bulkhead::config
