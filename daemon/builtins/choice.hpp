#pragma once

#include <bulkhead/bulkhead.hpp>

namespace bulkhead::builtins {

/// The position of a setting's value among `choices`, the first of which is the default.
inline std::size_t choose(const Config& config, const std::string& key,
                          std::initializer_list<std::string> choices) {
  const auto value = config.get_or(key, *choices.begin());
  std::string listed;
  for (const std::string& choice : choices) {
    if (choice == value) return &choice - choices.begin();
    listed.append(listed.empty() ? "" : ", ").append(choice);
  }
  throw Error("config \"" + key + "\" cannot be \"" + value + "\"; expected one of: " + listed);
}

}  // namespace bulkhead::builtins
