// Reads the config of `json-decode`. Its plugin gets:
//   fields    a list of [name, type, whether it is optional, the steps of its path], in which a
//             timestamp that has a unit has that as its type
//   field     the names that the input's text may have, the best first
//   maxBytes
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/split.hpp>

#include "config/derived_fields.hpp"

namespace bulkhead::config {
namespace {

constexpr std::uint64_t default_json_bytes = 16 << 20;
constexpr std::uint64_t most_json_bytes = 1 << 30;
constexpr std::size_t most_path_steps = 64;

std::string advise_on_json_type(const std::string& typed, const std::vector<std::string>& types) {
  static const std::map<std::string, std::string> synonyms{
      {"int", "integer"},   {"long", "integer"},   {"float", "double"},
      {"number", "double"}, {"boolean", "bool"},   {"text", "string"},
      {"str", "string"},    {"time", "timestamp"}, {"datetime", "timestamp"}};
  const auto synonym = synonyms.find(typed);
  return suggest(synonym != synonyms.end() ? synonym->second : typed, types);
}

std::vector<std::string> read_json_path(Mapping& keys, const std::string& name) {
  const Node* written = keys.find("path");
  if (written == nullptr) return {name};
  std::vector<std::string> steps;
  for (const Word& word : keys.words("path")) steps.push_back(word.text);
  if (written->kind == Node::Kind::scalar && !steps.empty()) {
    boost::split(steps, written->text, [](char c) { return c == '.'; });
    if (std::ranges::count(steps, "") > 0 || written->text.starts_with("$.") ||
        written->text.ends_with(']') || written->text.find("].") != std::string::npos) {
      keys.error(written->where, fmt::format("{} is not a valid path", written->describe()),
                 "write keys and positions with dots between them, as in items.0.price, or as a "
                 "list of keys");
    }
  }
  const bool is_empty = written->kind == Node::Kind::list && written->items.empty();
  if (is_empty || steps.size() > most_path_steps)
    keys.error(written->where, fmt::format("path must have 1 to {} steps", most_path_steps));
  return steps;
}

std::string read_time_unit(Mapping& keys, const Word& type) {
  static const std::vector<std::string> units{"milliseconds", "seconds"};
  const Node* written = keys.find("unit");
  if (written == nullptr) return {};
  if (!boost::to_lower_copy(type.text).starts_with("timestamp"))
    keys.error(written->where, "only a timestamp has a unit");
  return units.at(keys.choice("unit", units));
}

Node read_json_field(Mapping& fields, const Node& name, const Node& written, FieldTypes& known) {
  static const std::vector<std::string> types{"string", "integer",   "double",
                                              "bool",   "timestamp", "any"};
  Word type{written.text, written.where};
  std::vector<std::string> path{name.text};
  std::string unit;
  if (name.text.empty()) fields.error(name.where, "a field needs a name");
  if (written.kind == Node::Kind::map) {
    Mapping keys = fields.mapping(name.text);
    type = keys.required_word("type");
    path = read_json_path(keys, name.text);
    unit = read_time_unit(keys, type);
    keys.refuse_unknown();
  } else if (written.kind != Node::Kind::scalar || written.text.empty()) {
    fields.error(name.where,
                 fmt::format("{} must be a type, or {{path: a.b, type: TYPE}}, not {}", name.text,
                             written.describe()),
                 suggest("", types));
  }
  const bool is_optional = type.text.ends_with('?');
  const std::string plain =
      boost::to_lower_copy(type.text.substr(0, type.text.size() - (is_optional ? 1 : 0)));
  if (!type.text.empty() && std::ranges::count(types, plain) == 0) {
    fields.error(type.where, fmt::format("{}: there is no type \"{}\"", name.text, type.text),
                 advise_on_json_type(plain, types));
  } else if (!plain.empty() && plain != "any") {
    known[name.text] = plain;
  }
  return list_node({Node::scalar(name.text), Node::scalar(unit.empty() ? plain : unit),
                    Node::scalar(is_optional ? "true" : "false"), list_node(path)});
}

std::vector<std::string> read_text_field(DerivedBolt& bolt) {
  if (const std::optional<Word> field = bolt.config().word("field")) {
    for (const BoltInput& input : bolt.inputs()) bolt.require_field(input, *field);
    return {field->text};
  }
  std::vector<std::string> usual{"value", "line"};
  for (const BoltInput& input : bolt.inputs()) {
    if (input.fields == nullptr || input.fields->size() == 1 ||
        std::ranges::find_first_of(*input.fields, usual) != input.fields->end()) {
      continue;
    }
    bolt.error(input.stream->from.where,
               fmt::format("its input \"{}\" has several fields, and none is \"value\" or \"line\"",
                           input.stream->from.text),
               fmt::format("add field to its config, with the one that holds the JSON: {}",
                           fmt::join(*input.fields, ", ")));
  }
  return usual;
}

void check_time_type(const DerivedBolt& bolt, const FieldTypes& types) {
  const std::optional<EventTime>& time = bolt.component().event_time;
  if (!time) return;
  const auto type = types.find(time->field.text);
  if (type == types.end() || type->second == "timestamp" || type->second == "integer") return;
  bolt.error(time->field.where,
             fmt::format("eventTime: the field \"{}\" has the type {}", type->first, type->second),
             "give it the type timestamp");
}

}  // namespace

Derivation derive_json_decode(DerivedBolt& bolt) {
  Derivation derived;
  Mapping& config = bolt.config();
  derived.settings.set("field", list_node(read_text_field(bolt)));
  const std::uint64_t bytes = config.count("maxBytes", default_json_bytes, most_json_bytes);
  derived.settings.set("maxBytes", number_node(static_cast<std::int64_t>(bytes)));

  const Node* written = bolt.required("fields", Node::Kind::map, "{card: string, amount: integer}");
  if (written == nullptr) return derived;
  Mapping keys = config.mapping("fields");
  std::vector<std::string> names;
  std::vector<Node> fields;
  for (std::size_t i = 0; i < written->keys.size(); ++i) {
    names.push_back(written->keys[i].text);
    fields.push_back(read_json_field(keys, written->keys[i], written->items[i], derived.types));
  }
  check_time_type(bolt, derived.types);
  derived.settings.set("fields", list_node(std::move(fields)));
  derived.streams = {{"default", std::move(names)}, {"failed", {"text", "reason"}}};
  return derived;
}

}  // namespace bulkhead::config
