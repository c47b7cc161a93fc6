#include "config/node.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "config/number.hpp"

namespace bulkhead::config {
namespace {

std::optional<Node::Scalar> yaml_number(std::string_view text) {
  constexpr int hexadecimal = 16;
  if (text.starts_with("0x") && !text.starts_with("0x-"))
    return parse_number<std::int64_t>(text.substr(2), hexadecimal);
  const std::string_view magnitude = text.substr(text.starts_with('+') || text.starts_with('-'));
  if (magnitude.find_first_of("0123456789.") != 0) return std::nullopt;
  if (text.starts_with('+')) text = magnitude;
  if (magnitude.find_first_of(".eE") != std::string_view::npos) return parse_number<double>(text);
  // YAML 1.1 reads a leading zero as octal, and YAML 1.2 does not.
  if (magnitude.size() > 1 && magnitude.starts_with('0')) return std::nullopt;
  return parse_number<std::int64_t>(text);
}

}  // namespace

Node Node::scalar(std::string text, Location where) {
  return {.kind = Kind::scalar, .quoted = true, .text = std::move(text), .where = std::move(where)};
}

const Node* Node::find(std::string_view key) const {
  const auto found = std::ranges::find(keys, key, &Node::text);
  return found == keys.end() ? nullptr : &items[found - keys.begin()];
}

void Node::set(std::string_view key, Node value) {
  take(key);
  kind = Kind::map;
  keys.push_back(scalar(std::string(key), value.where));
  items.push_back(std::move(value));
}

Node Node::take(std::string_view key) {
  const auto found = std::ranges::find(keys, key, &Node::text);
  if (found == keys.end()) return {};
  const auto item = items.begin() + (found - keys.begin());
  Node value = std::move(*item);
  items.erase(item);
  keys.erase(found);
  return value;
}

Node::Scalar Node::lossless() const {
  const std::string_view view = text;
  if (quoted) return view;
  if (view == "true" || view == "false") return view == "true";
  std::int64_t integer = 0;
  std::from_chars(view.begin(), view.end(), integer);
  if (std::to_string(integer) == view) return integer;
  double real = 0;
  std::from_chars(view.begin(), view.end(), real);
  if (std::isfinite(real) && format_double(real) == view) return real;
  return view;
}

Node::Scalar Node::typed() const {
  const Scalar exact = lossless();
  if (quoted || !std::holds_alternative<std::string_view>(exact)) return exact;
  if (text == "True" || text == "TRUE") return true;
  if (text == "False" || text == "FALSE") return false;
  return yaml_number(text).value_or(exact);
}

std::string Node::describe() const {
  switch (kind) {
    case Kind::scalar:
      return '"' + text + '"';
    case Kind::list:
      return "a list";
    case Kind::map:
      return "a mapping";
    case Kind::secret:
      return "a secret, which only config and env can hold";
    case Kind::null:
      break;
  }
  return "nothing";
}

std::string format_double(double number) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr};
}

}  // namespace bulkhead::config
