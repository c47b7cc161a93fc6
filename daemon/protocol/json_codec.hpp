// Converts structs to and from JSON, by the members that BOOST_DESCRIBE_STRUCT lists. A member's
// key is its name in camel case, without a trailing underscore. Reading checks every type and
// range, and ignores keys that it does not know.
#pragma once

#include <boost/describe.hpp>
#include <boost/mp11/algorithm.hpp>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "config/problem.hpp"

namespace bulkhead::config {
BOOST_DESCRIBE_STRUCT(Problem, (), (code, text, facts))
}

namespace bulkhead::protocol {

/// JSON that is not what was expected. The text names the member, and never quotes a value.
class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class MissingMembers : std::uint8_t { refused, defaulted };

/// "queuedBytes" for "queued_bytes".
std::string key_for(std::string_view member);

template <class Struct>
using MembersOf = boost::describe::describe_members<Struct, boost::describe::mod_public>;

template <class Value>
concept Optional = std::same_as<Value, std::optional<typename Value::value_type>>;
template <class Value>
concept Sequence = std::same_as<Value, std::vector<typename Value::value_type>>;
template <class Value>
concept Dictionary = std::same_as<Value, std::map<std::string, typename Value::mapped_type>>;

template <class Value>
nlohmann::json write_json(const Value& value) {
  using nlohmann::json;
  if constexpr (boost::describe::has_describe_members<Value>::value) {
    json members = json::object();
    boost::mp11::mp_for_each<MembersOf<Value>>(
        [&](auto member) { members[key_for(member.name)] = write_json(value.*member.pointer); });
    return members;
  } else if constexpr (std::is_enum_v<Value>) {
    return boost::describe::enum_to_string(value, "");
  } else if constexpr (Optional<Value>) {
    return value ? write_json(*value) : json();
  } else if constexpr (Sequence<Value>) {
    json items = json::array();
    for (const auto& item : value) items.push_back(write_json(item));
    return items;
  } else {
    return value;
  }
}

class JsonReader {
 public:
  explicit JsonReader(MissingMembers missing) : missing_(missing) {}

  /// Throws Malformed. `key` is for its text.
  template <class Value>
  void read(const nlohmann::json& json, const std::string& key, Value& value) const {
    if constexpr (boost::describe::has_describe_members<Value>::value) {
      require(json.is_object(), key);
      boost::mp11::mp_for_each<MembersOf<Value>>(
          [&](auto member) { read_member(json, key_for(member.name), value.*member.pointer); });
    } else if constexpr (Optional<Value>) {
      if (json.is_null()) return;
      typename Value::value_type present{};
      read(json, key, present);
      value = std::move(present);
    } else if constexpr (Sequence<Value>) {
      require(json.is_array(), key);
      for (const nlohmann::json& item : json) read(item, key, value.emplace_back());
    } else if constexpr (Dictionary<Value>) {
      require(json.is_object(), key);
      for (const auto& item : json.items()) read(item.value(), key, value[item.key()]);
    } else {
      read_scalar(json, key, value);
    }
  }

 private:
  static void require(bool condition, const std::string& key) {
    if (!condition) throw Malformed('"' + key + "\" has a value of the wrong kind");
  }

  template <class Value>
  void read_member(const nlohmann::json& object, const std::string& key, Value& value) const {
    if (const auto found = object.find(key); found != object.end()) {
      read(*found, key, value);
    } else if (missing_ == MissingMembers::refused) {
      throw Malformed('"' + key + "\" is missing");
    }
  }

  template <class Value>
  static void read_scalar(const nlohmann::json& json, const std::string& key, Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      require(json.is_string() &&
                  boost::describe::enum_from_string(json.get<std::string>().c_str(), value),
              key);
    } else if constexpr (std::is_floating_point_v<Value>) {
      // JSON has null for what is not finite.
      require(json.is_number() || json.is_null(), key);
      value = json.is_null() ? NAN : json.get<Value>();
    } else {
      if constexpr (std::same_as<Value, bool>) {
        require(json.is_boolean(), key);
      } else if constexpr (std::is_integral_v<Value>) {
        require(json.is_number_unsigned()
                    ? std::in_range<Value>(json.get<std::uint64_t>())
                    : json.is_number_integer() && std::in_range<Value>(json.get<std::int64_t>()),
                key);
      } else if constexpr (std::same_as<Value, std::string>) {
        require(json.is_string(), key);
      }
      value = json.get<Value>();
    }
  }

  MissingMembers missing_;
};

/// Throws Malformed.
template <class Value>
Value read_json(const nlohmann::json& json, MissingMembers missing = MissingMembers::refused) {
  Value value{};
  JsonReader(missing).read(json, "body", value);
  return value;
}

}  // namespace bulkhead::protocol
