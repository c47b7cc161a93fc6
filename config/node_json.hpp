// A definition travels and is stored as JSON with the same keys as the YAML.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "config/limits.hpp"
#include "config/node.hpp"

namespace bulkhead::config {

/// The only key of an object that stands for a mapping in a given order; see key_order.hpp.
constexpr const char* ordered_marker = "$ordered";

bool is_utf8(const std::string& text);

/// Throws Faults for text that is not UTF-8, which JSON cannot carry.
nlohmann::json encode(const Node& node);
Node decode(const nlohmann::json& json);

/// Parses JSON from a peer. Nesting is bounded, because walking a value takes stack.
nlohmann::json parse_json(std::string_view text, const Limit& depth);
/// Serialises with a replacement character for each byte that is not UTF-8.
std::string dump_json(const nlohmann::json& json, int indent = -1);

}  // namespace bulkhead::config
