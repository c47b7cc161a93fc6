// Values to and from JSON, in the form of <bulkhead/json.hpp>.
#pragma once

#include <bulkhead/abi.h>

#include <deque>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace bulkhead::host {

/// Throws for a value that is malformed or nested too deep.
nlohmann::json value_to_json(const bh_value& value);

/// Throws unless it is JSON that nests no deeper than a value in a message can.
nlohmann::json parse_bounded(std::string_view text);

/// Owns what its results point to, apart from the strings of the JSON itself.
class JsonValues {
 public:
  bh_value convert(const nlohmann::json& json);

 private:
  bh_value convert_tagged(const std::string& tag, const nlohmann::json& content);
  bh_value container(std::uint32_t type, std::vector<bh_value> items);

  std::deque<std::vector<bh_value>> items_;
  std::deque<std::string> bytes_;
};

}  // namespace bulkhead::host
