#include "wrappers/host/json_values.hpp"

#include <bulkhead/json.hpp>
#include <charconv>
#include <nlohmann/json.hpp>
#include <span>

namespace bulkhead::host {
namespace {

using nlohmann::json;

constexpr int deepest_value = 64;

void check_shape(const bh_value& value, int depth) {
  if (value.type > BH_MAP || depth > deepest_value) {
    throw std::runtime_error("a value has no known type, or is nested over 64 levels deep");
  }
  if (value.type < BH_LIST) return;
  const std::size_t count = std::size_t{value.count} * (value.type == BH_MAP ? 2 : 1);
  for (const bh_value& item : std::span(value.as.items, count)) check_shape(item, depth + 1);
}

bool nests_within(const json& value, int levels) {
  return !value.is_structured() || (levels > 0 && std::ranges::all_of(value, [&](const json& item) {
                                      return nests_within(item, levels - 1);
                                    }));
}

bh_value text_value(std::uint32_t type, const std::string& text) {
  return {type, static_cast<std::uint32_t>(text.size()), {.data = text.data()}};
}

}  // namespace

json value_to_json(const bh_value& value) {
  check_shape(value, 0);
  return to_json<json>(value);
}

json parse_bounded(std::string_view text) {
  json parsed = json::parse(text, nullptr, false);
  if (parsed.is_discarded()) throw std::runtime_error("not valid JSON");
  // A map with odd keys takes three levels for one.
  if (!nests_within(parsed, 3 * deepest_value + 2)) throw std::runtime_error("nested too deep");
  return parsed;
}

bh_value JsonValues::convert(const json& json) {
  if (json.is_null()) return {};
  if (json.is_boolean()) return {BH_BOOL, 0, {.integer = json.get<bool>() ? 1 : 0}};
  if (json.is_string()) return text_value(BH_STRING, json.get_ref<const std::string&>());
  const bool too_large = json.is_number_unsigned() && json.get<std::uint64_t>() > INT64_MAX;
  if (json.is_number_float() || too_large) return {BH_DOUBLE, 0, {.real = json.get<double>()}};
  if (json.is_number()) return {BH_INTEGER, 0, {.integer = json.get<std::int64_t>()}};
  if (json.is_object() && json.size() == 1) {
    const bh_value tagged = convert_tagged(json.begin().key(), json.front());
    if (tagged.type != BH_NULL) return tagged;
  }
  std::vector<bh_value> items;
  for (auto at = json.begin(); at != json.end(); ++at) {
    if (json.is_object()) items.push_back(text_value(BH_STRING, at.key()));
    items.push_back(convert(*at));
  }
  return container(json.is_object() ? BH_MAP : BH_LIST, std::move(items));
}

/// Null unless it is one of the forms that stand for what JSON lacks.
bh_value JsonValues::convert_tagged(const std::string& tag, const json& content) {
  if (tag == "$double" && (content == "nan" || content == "inf" || content == "-inf")) {
    return {BH_DOUBLE, 0, {.real = std::stod(content.get<std::string>())}};
  }
  if (tag == "$hex" && content.is_string()) {
    const auto& digits = content.get_ref<const std::string&>();
    std::string& bytes = bytes_.emplace_back();
    for (const char* at = digits.data(); at < digits.data() + digits.size(); at += 2) {
      std::uint8_t byte = 0;
      if (std::from_chars(at, at + 2, byte, 16).ptr != at + 2) return {};
      bytes += static_cast<char>(byte);
    }
    return text_value(BH_BYTES, bytes);
  }
  if (tag != "$pairs" || !content.is_array()) return {};
  std::vector<bh_value> items;
  for (const json& pair : content) {
    if (!pair.is_array() || pair.size() != 2) return {};
    for (const json& half : pair) items.push_back(convert(half));
  }
  return container(BH_MAP, std::move(items));
}

bh_value JsonValues::container(std::uint32_t type, std::vector<bh_value> items) {
  const auto count = static_cast<std::uint32_t>(items.size() / (type == BH_MAP ? 2 : 1));
  return {type, count, {.items = items_.emplace_back(std::move(items)).data()}};
}

}  // namespace bulkhead::host
