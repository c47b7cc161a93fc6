#include "config/key_order.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "config/derived_fields.hpp"

namespace bulkhead::config {
namespace {

using nlohmann::json;
using Keys = std::vector<std::string>;

/// The key of the bolt's config that holds a plain mapping whose order counts, or empty.
std::string ordered_setting_of(const json& bolt) {
  if (!bolt.is_object()) return {};
  json name = bolt.value("className", json());
  if (name.is_null()) name = bolt.value("id", json());
  const DerivingClass* type =
      name.is_string() ? find_deriving_class(name.get<std::string>()) : nullptr;
  if (type == nullptr) return {};
  const std::string key(type->ordered_setting);
  if (!bolt.contains("config") || !bolt["config"].contains(key)) return {};
  const json& mapping = bolt["config"][key];
  const bool is_plain = mapping.is_object() && !mapping.contains(ordered_marker) &&
                        decode(mapping).kind == Node::Kind::map;
  return is_plain ? key : "";
}

/// By the positions of their bolts.
std::map<std::size_t, std::string> ordered_settings_of(const json& definition) {
  std::map<std::size_t, std::string> found;
  if (!definition.contains("bolts") || !definition["bolts"].is_array()) return found;
  for (std::size_t i = 0; i < definition["bolts"].size(); ++i) {
    std::string key = ordered_setting_of(definition["bolts"][i]);
    if (!key.empty()) found[i] = std::move(key);
  }
  return found;
}

void keep_order(json& mapping, const Keys& written) {
  if (std::ranges::is_sorted(written)) return;
  json pairs = json::array();
  for (const std::string& key : written) {
    if (!mapping.contains(key)) continue;
    pairs.push_back(json::array({key, std::move(mapping[key])}));
    mapping.erase(key);
  }
  mapping = json{{ordered_marker, std::move(pairs)}};
}

/// The keys of those settings, as the text of a request has them.
std::map<std::size_t, Keys> written_keys(std::string_view text,
                                         const std::map<std::size_t, std::string>& settings) {
  std::map<std::size_t, Keys> written;
  Keys path;
  std::size_t bolts_seen = 0;
  const auto follow = [&](int depth, json::parse_event_t event, const json& parsed) {
    const auto is_in_bolts = [&] {
      return path.size() >= 2 && path[0] == "definition" && path[1] == "bolts";
    };
    if (event == json::parse_event_t::object_start && depth == 3 && is_in_bolts()) ++bolts_seen;
    if (event != json::parse_event_t::key) return false;
    path.resize(depth - 1);
    path.push_back(parsed);
    if (depth == 2 && is_in_bolts()) bolts_seen = 0;
    const auto setting = settings.find(bolts_seen - 1);
    if (depth == 6 && is_in_bolts() && path[3] == "config" && setting != settings.end() &&
        path[4] == setting->second) {
      written[setting->first].push_back(path[5]);
    }
    // Nothing is kept, since the values are known already.
    return false;
  };
  std::ignore = json::parse(text, follow);
  return written;
}

}  // namespace

json encode_definition(const Node& root) {
  json definition = encode(root);
  for (const auto& [bolt, setting] : ordered_settings_of(definition)) {
    Keys written;
    for (const Node& key : root.find("bolts")->items.at(bolt).find("config")->find(setting)->keys)
      written.push_back(key.text);
    keep_order(definition["bolts"][bolt]["config"][setting], written);
  }
  return definition;
}

void restore_key_order(json& request, std::string_view text) {
  if (!request.contains("definition")) return;
  json& definition = request["definition"];
  const auto settings = ordered_settings_of(definition);
  if (settings.empty()) return;
  for (const auto& [bolt, written] : written_keys(text, settings))
    keep_order(definition["bolts"][bolt]["config"][settings.at(bolt)], written);
}

}  // namespace bulkhead::config
