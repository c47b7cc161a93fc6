#include "config/substitution.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/trim.hpp>
#include <cstdlib>
#include <optional>
#include <sstream>

#include "config/component.hpp"
#include "config/yaml.hpp"

namespace bulkhead::config {
namespace {

std::optional<std::string> look_up(std::string_view placeholder, const Variables& variables,
                                   const Location& where, Masks& taken, Diagnostics& faults) {
  const std::size_t split = placeholder.find(":-");
  const std::string key(placeholder.substr(0, split));
  const bool from_environment = key.starts_with("ENV-");
  if (from_environment) {
    if (const char* value = std::getenv(key.substr(4).c_str())) {
      faults.hide(key, value);
      taken[key] = value;
      return value;
    }
  } else if (const auto found = variables.find(key); found != variables.end()) {
    return found->second;
  }
  if (split != std::string_view::npos) return std::string(placeholder.substr(split + 2));
  if (from_environment) {
    faults.error(where,
                 fmt::format("${{{}}}: the environment has no variable {}", key, key.substr(4)));
  } else {
    faults.error(where, fmt::format("${{{}}} has no value", key),
                 fmt::format("give it one with --set {0}=VALUE; ${{ENV-{0}}} reads the "
                             "environment, and $${{{0}}} is plain text",
                             key));
  }
  return std::nullopt;
}

}  // namespace

void read_filter(std::string_view text, const std::string& file_name, Variables& variables) {
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  Diagnostics faults;
  Location where{std::make_shared<const std::string>(file_name), 0, 1};
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    ++where.line;
    boost::trim(line);
    if (line.empty() || line.starts_with('#')) continue;
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) {
      faults.error(where, "expected key=value");
    } else {
      variables[boost::trim_copy(line.substr(0, equals))] =
          boost::trim_copy(line.substr(equals + 1));
    }
  }
  faults.raise();
}

Masks substitute(Node& node, const Variables& variables, Diagnostics& faults) {
  Masks taken;
  for (Node& item : node.items) taken.merge(substitute(item, variables, faults));
  std::string result;
  bool resolved = true;
  for (std::string_view rest = node.text; !rest.empty();) {
    if (rest.starts_with("$${")) {
      result += "${";
      rest.remove_prefix(3);
    } else if (rest.starts_with("${")) {
      const std::size_t end = rest.find('}');
      if (end == std::string_view::npos) {
        faults.error(node.where, "a placeholder has no closing brace",
                     "write $${ for a literal ${");
        return taken;
      }
      constexpr std::string_view secret = "SECRET-";
      if (const std::string_view key = rest.substr(2, end - 2); key.starts_with(secret)) {
        node.kind = Node::Kind::secret;
        node.items.push_back(Node::scalar(std::exchange(result, {})));
        node.items.push_back(Node::scalar(std::string(key.substr(secret.size()))));
        if (!is_name(node.items.back().text)) {
          faults.error(node.where, fmt::format("${{{}}}: that is not a valid name", key));
        }
      } else {
        const auto value = look_up(key, variables, node.where, taken, faults);
        resolved = resolved && value;
        result += value.value_or("");
      }
      rest.remove_prefix(end + 1);
    } else {
      result += rest.front();
      rest.remove_prefix(1);
    }
  }
  if (node.kind == Node::Kind::secret)
    node.items.push_back(Node::scalar(std::exchange(result, {})));
  node.text = std::move(result);
  if (!resolved) faults.excuse(node.where);
  return taken;
}

void excuse_placeholders(const Node& node, Diagnostics& faults) {
  for (const Node& item : node.items) excuse_placeholders(item, faults);
  if (node.text.find("${") != std::string::npos) faults.excuse(node.where);
}

}  // namespace bulkhead::config
