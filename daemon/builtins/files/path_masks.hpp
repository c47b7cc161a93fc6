// Keeps the values of ${ENV-NAME} and ${SECRET-name} out of the paths that a built-in stores.
#pragma once

#include <zlib.h>

#include <algorithm>
#include <bulkhead/bulkhead.hpp>

namespace bulkhead::builtins {

class PathMasks {
 public:
  explicit PathMasks(const Config& config) {
    using Values = std::map<std::string, std::string>;
    for (const auto& [name, value] : config.get_or("topology.conceal", Values())) {
      if (value.size() < shortest_value) continue;
      // A few bits of a checksum keep a path from being revealed with a later, other value.
      const uLong check =
          crc32_z(0, reinterpret_cast<const Bytef*>(value.data()), value.size()) % 4096;
      labels_.emplace_back(value, "${" + name + '#' + std::to_string(check) + '}');
      values_.emplace_back(labels_.back().second, value);
    }
    std::ranges::stable_sort(labels_, std::greater(),
                             [](const auto& it) { return it.first.size(); });
  }

  [[nodiscard]] std::string conceal(std::string_view path) const { return replace(path, labels_); }
  [[nodiscard]] std::string reveal(std::string_view path) const { return replace(path, values_); }

 private:
  using Replacements = std::vector<std::pair<std::string, std::string>>;

  static constexpr std::size_t shortest_value = 4;

  static std::string replace(std::string_view text, const Replacements& replacements) {
    if (replacements.empty()) return std::string(text);
    std::string result;
    while (!text.empty()) {
      const auto found = std::ranges::find_if(
          replacements, [&](const auto& it) { return text.starts_with(it.first); });
      const bool is_replaced = found != replacements.end();
      result += is_replaced ? std::string_view(found->second) : text.substr(0, 1);
      text.remove_prefix(is_replaced ? found->first.size() : 1);
    }
    return result;
  }

  Replacements labels_;  ///< the longest value first, since it may hold another
  Replacements values_;
};

}  // namespace bulkhead::builtins
