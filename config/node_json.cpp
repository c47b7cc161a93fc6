#include "config/node_json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

namespace bulkhead::config {
namespace {

using nlohmann::json;

/// What a request or a message wraps around a definition.
constexpr int envelope_depth = 6;
constexpr const char* secret_key = "$secret";

const std::string& checked_text(const Node& node) {
  if (!is_utf8(node.text)) {
    Diagnostics().fatal(node.where, "this text is not valid UTF-8", "save the file as UTF-8");
  }
  return node.text;
}

bool is_ordered_mapping(const json& value) {
  if (value.size() != 1 || !value.contains(ordered_marker)) return false;
  std::set<std::string> keys;
  const auto is_new_pair = [&](const json& pair) {
    return pair.is_array() && pair.size() == 2 && pair[0].is_string() &&
           keys.insert(pair[0].get<std::string>()).second;
  };
  const json& pairs = value[ordered_marker];
  return pairs.is_array() && std::all_of(pairs.begin(), pairs.end(), is_new_pair);
}

json to_json(const Node::Scalar& scalar) {
  return std::visit([](auto value) { return json(value); }, scalar);
}

enum class ScalarForm : std::uint8_t { lossless, marked, typed };

json encode_scalar(const Node& node, ScalarForm form) {
  checked_text(node);
  if (form == ScalarForm::typed) return to_json(node.typed());
  if (form == ScalarForm::marked && node.typed() != node.lossless())
    return {{plain_marker, node.text}};
  return to_json(node.lossless());
}

json encode_in(const Node& node, ScalarForm form) {
  json encoded;
  if (node.kind == Node::Kind::scalar) {
    encoded = encode_scalar(node, form);
  } else if (node.kind == Node::Kind::list || node.kind == Node::Kind::secret) {
    encoded = json::array();
    for (const Node& item : node.items) encoded.push_back(encode_in(item, form));
    if (node.kind == Node::Kind::secret) encoded = json{{secret_key, encoded}};
  } else if (node.kind == Node::Kind::map) {
    encoded = json::object();
    for (std::size_t i = 0; i < node.keys.size(); ++i) {
      const std::string& key = checked_text(node.keys[i]);
      const bool opens_config = form == ScalarForm::lossless && key == "config";
      encoded[key] = encode_in(node.items[i], opens_config ? ScalarForm::marked : form);
    }
  }
  return encoded;
}

}  // namespace

bool is_utf8(const std::string& text) {
  try {
    return !json(text).dump().empty();
  } catch (const json::type_error&) {
    return false;
  }
}

json encode(const Node& node) { return encode_in(node, ScalarForm::lossless); }
json encode_typed(const Node& node) { return encode_in(node, ScalarForm::typed); }

Node decode(const json& json) {
  if (json.is_string()) return Node::scalar(json.get<std::string>());
  Node node;
  if (json.size() == 1 && json.contains(secret_key) && json[secret_key].is_array()) {
    node = decode(json[secret_key]);
    node.kind = Node::Kind::secret;
  } else if (json.size() == 1 && json.contains(plain_marker) && json[plain_marker].is_string()) {
    node.kind = Node::Kind::scalar;
    node.text = json[plain_marker];
  } else if (is_ordered_mapping(json)) {
    node.kind = Node::Kind::map;
    for (const auto& pair : json[ordered_marker]) {
      node.keys.push_back(decode(pair[0]));
      node.items.push_back(decode(pair[1]));
    }
  } else if (json.is_structured()) {
    node.kind = json.is_object() ? Node::Kind::map : Node::Kind::list;
    for (const auto& entry : json.items()) {
      if (json.is_object()) node.keys.push_back(Node::scalar(entry.key()));
      node.items.push_back(decode(entry.value()));
    }
  } else if (!json.is_null()) {
    node.kind = Node::Kind::scalar;
    node.text = json.is_number_float() ? format_double(json.get<double>()) : json.dump();
  }
  return node;
}

json parse_json(std::string_view text, const Limit& depth) {
  // A scan ahead of the parser, whose own depth callback takes quadratic time on long lists.
  std::int64_t level = -envelope_depth;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      i += c == '\\' ? 1 : 0;
    } else if (c == ']' || c == '}') {
      --level;
    } else if ((c == '[' || c == '{') && ++level > 0) {
      depth.enforce(level, "the JSON's nesting");
    }
  }
  try {
    return json::parse(text);
  } catch (const json::exception& error) {
    throw std::runtime_error(std::string("not valid JSON: ") + error.what());
  }
}

std::string dump_json(const json& json, int indent) {
  return json.dump(indent, ' ', false, json::error_handler_t::replace);
}

}  // namespace bulkhead::config
