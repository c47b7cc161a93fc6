// A parsed document. Scalars stay text until someone asks for a type, so nothing typed is lost.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "config/diagnostics.hpp"

namespace bulkhead::config {

struct Node {
  enum class Kind : std::uint8_t { null, scalar, list, map, secret };

  Kind kind = Kind::null;
  bool quoted = false;
  std::string text;
  std::vector<Node> keys;  ///< a map's, one scalar for each item
  /// A list's items, or a map's values. In a secret, plain text and secrets' names alternate.
  std::vector<Node> items;
  Location where;

  static Node scalar(std::string text, Location where = {});

  /// The value of a map's key, or null.
  [[nodiscard]] const Node* find(std::string_view key) const;
  /// Makes this a map in which `key` has `value`.
  void set(std::string_view key, Node value);
  /// Removes a key, and returns its value or a null node.
  Node take(std::string_view key);

  using Scalar = std::variant<bool, std::int64_t, double, std::string_view>;
  /// A bool or a number where the scalar is unquoted and that type spells it back the same.
  [[nodiscard]] Scalar lossless() const;
  /// A bool or a number wherever the scalar is unquoted and YAML 1.1, which Flux reads, and
  /// YAML 1.2 agree that it is one. So 0.50, 1e-3, 0x1F and False have types, but 010 and `off` are
  /// text.
  [[nodiscard]] Scalar typed() const;
  /// For a message: "a list", "nothing", or the scalar in quotes.
  [[nodiscard]] std::string describe() const;
};

/// The shortest text that reads back as `number`.
std::string format_double(double number);

}  // namespace bulkhead::config
