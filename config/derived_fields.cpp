#include "config/derived_fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace bulkhead::config {
namespace {

constexpr std::array deriving_classes{DerivingClass{"json-decode", "fields", derive_json_decode},
                                      DerivingClass{"aggregate", "compute", derive_aggregate},
                                      DerivingClass{"join", "select", derive_join}};

/// Such as: FIELDS with 2 fields
std::string describe_grouping(const Stream& stream) {
  const std::string& name = grouping_names.at(static_cast<std::size_t>(stream.grouping));
  const std::size_t count = stream.fields.size();
  if (stream.grouping != Grouping::fields) return name;
  return fmt::format("{} with {} field{}", name, count, count == 1 ? "" : "s");
}

}  // namespace

std::string BoltInput::type_of(const std::string& field) const {
  const auto found = types.find(field);
  return found != types.end() ? found->second : "";
}

DerivedBolt::DerivedBolt(const Component& component, std::vector<BoltInput> inputs,
                         Diagnostics& faults)
    : component_(component),
      inputs_(std::move(inputs)),
      faults_(faults),
      config_(&component.config, component.label() + ": config", faults) {}

void DerivedBolt::error(const Location& where, std::string_view what, std::string advice) const {
  faults_.error(where, fmt::format("{}: {}", component_.label(), what), std::move(advice));
}

const Node* DerivedBolt::required(std::string_view key, Node::Kind kind, std::string_view example) {
  const Node* value = config_.find(key);
  const std::string advice = fmt::format("write it like {}: {}", key, example);
  if (value == nullptr) {
    config_.error(component_.id.where, fmt::format("{} is missing", key), advice);
  } else if (value->kind != kind) {
    const std::string wanted =
        kind == Node::Kind::scalar ? "some text" : Node{.kind = kind}.describe();
    config_.error(value->where,
                  fmt::format("{} must be {}, not {}", key, wanted, value->describe()), advice);
  } else if (value->items.empty() && value->text.empty()) {
    config_.error(value->where, fmt::format("{} is empty", key), advice);
  } else {
    return value;
  }
  return nullptr;
}

void DerivedBolt::require_field(const BoltInput& input, const Word& field) const {
  if (input.fields == nullptr || std::ranges::count(*input.fields, field.text) > 0) return;
  config_.error(
      field.where,
      fmt::format("its input \"{}\" has no field \"{}\"", input.stream->from.text, field.text),
      suggest(field.text, *input.fields));
}

void DerivedBolt::require_event_time() const {
  for (const BoltInput& input : inputs_) {
    if (input.has_time || input.fields == nullptr) continue;
    const Word& from = input.stream->from;
    error(from.where, fmt::format("its input \"{}\" has no event time", from.text),
          fmt::format("add eventTime: {{field: NAME}} to \"{}\", or to a component before it",
                      from.text));
  }
}

std::optional<std::vector<Word>> DerivedBolt::require_key() const {
  const BoltInput* first = nullptr;
  for (const BoltInput& input : inputs_) {
    const Stream& stream = *input.stream;
    if (stream.grouping != Grouping::fields && stream.grouping != Grouping::global) {
      error(stream.grouping_place,
            fmt::format("its input \"{}\" is grouped by {}, which gives it no key",
                        stream.from.text, describe_grouping(stream)),
            "write grouping: {type: FIELDS, args: [NAME]}, or {type: GLOBAL} for a single key");
    } else if (first == nullptr) {
      first = &input;
    } else if (describe_grouping(stream) != describe_grouping(*first->stream)) {
      error(stream.grouping_place,
            fmt::format("its input \"{}\" is grouped by {}, and \"{}\" by {}", stream.from.text,
                        describe_grouping(stream), first->stream->from.text,
                        describe_grouping(*first->stream)),
            "group all its inputs by as many fields, or all by GLOBAL");
    } else {
      require_like_key(input, *first);
    }
  }
  if (first == nullptr || first->fields == nullptr) return std::nullopt;
  const auto exists = [&](const Word& field) {
    return std::ranges::count(*first->fields, field.text) > 0;
  };
  if (!std::ranges::all_of(first->stream->fields, exists)) return std::nullopt;
  return first->stream->fields;
}

void DerivedBolt::require_like_key(const BoltInput& input, const BoltInput& first) const {
  const auto value_type = [](const BoltInput& of, std::size_t position) {
    const std::string type = of.type_of(of.stream->fields[position].text);
    return type == "timestamp" ? "integer" : type;
  };
  for (std::size_t i = 0; i < first.stream->fields.size(); ++i) {
    const std::string own = value_type(input, i);
    const std::string other = value_type(first, i);
    if (own.empty() || other.empty() || own == other) continue;
    error(input.stream->fields[i].where,
          fmt::format(R"(the key "{}" has the type {}, and "{}" from "{}" has {})",
                      input.stream->fields[i].text, own, first.stream->fields[i].text,
                      first.stream->from.text, other),
          "keys of different types are never equal, so give both the same");
  }
}

const DerivingClass* find_deriving_class(std::string_view name) {
  const auto* found = std::ranges::find(deriving_classes, name, &DerivingClass::name);
  return found != deriving_classes.end() ? found : nullptr;
}

Derivation derive_streams(const DerivingClass& type, Component& component,
                          std::vector<BoltInput> inputs, Diagnostics& faults) {
  const Node::Kind kind = component.config.kind;
  if (kind != Node::Kind::map && kind != Node::Kind::null) return {};
  DerivedBolt bolt(component, std::move(inputs), faults);
  Derivation derived = type.derive(bolt);
  for (const Node& key : component.config.keys) {
    if (key.text.starts_with("topology.")) bolt.config().find(key.text);
  }
  bolt.config().refuse_unknown();
  for (std::size_t i = 0; i < derived.settings.keys.size(); ++i)
    component.config.set(derived.settings.keys[i].text, derived.settings.items[i]);
  return derived;
}

Node list_node(std::vector<Node> items) {
  return {.kind = Node::Kind::list, .items = std::move(items)};
}

Node list_node(const std::vector<std::string>& texts) {
  Node list{.kind = Node::Kind::list};
  for (const std::string& text : texts) list.items.push_back(Node::scalar(text));
  return list;
}

Node number_node(std::int64_t number) {
  return {.kind = Node::Kind::scalar, .text = std::to_string(number)};
}

}  // namespace bulkhead::config
