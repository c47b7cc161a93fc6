#include "path_masks.hpp"

#include <algorithm>

#include "file_text.hpp"

namespace bulkhead::builtins {
namespace {

constexpr std::size_t shortest_value = 4;

std::string label_end_for(std::string_view value) {
  return '#' + std::to_string(Fingerprint::Sample::of(value).checksum % 4096) + '}';
}

}  // namespace

PathMasks::PathMasks(const Config& config, std::string own_path) : own_path_(std::move(own_path)) {
  using Values = std::map<std::string, std::string>;
  for (const auto& [name, value] : config.get_or("topology.conceal", Values())) {
    if (value.size() >= shortest_value && own_path_.find(value) != std::string::npos)
      masks_.push_back({value, "${" + name + label_end_for(value)});
  }
  std::ranges::stable_sort(masks_, std::greater(), [](const Mask& it) { return it.value.size(); });
}

std::string PathMasks::conceal(std::string_view path) const {
  if (masks_.empty()) return std::string(path);
  std::string result;
  while (!path.empty()) {
    const auto mask =
        std::ranges::find_if(masks_, [&](const Mask& it) { return path.starts_with(it.value); });
    result += mask != masks_.end() ? std::string_view(mask->label) : path.substr(0, 1);
    path.remove_prefix(mask != masks_.end() ? mask->value.size() : 1);
  }
  return result;
}

std::string PathMasks::reveal(std::string_view path) const {
  std::string result;
  for (;;) {
    const std::size_t start = path.find("${");
    const std::size_t end = path.find('}', start);
    if (end == std::string_view::npos) return result.append(path);
    result += path.substr(0, start);
    const std::string_view label = path.substr(start, end + 1 - start);
    path.remove_prefix(end + 1);
    result += value_of(label, result, path);
  }
}

std::string_view PathMasks::value_of(std::string_view label, std::string_view before,
                                     std::string_view after) const {
  const auto mask = std::ranges::find(masks_, label, &Mask::label);
  if (mask != masks_.end()) return mask->value;
  if (!own_path_.starts_with(before)) return label;
  const std::string_view rest = std::string_view(own_path_).substr(before.size());
  for (std::size_t size = shortest_value; size <= rest.size(); ++size) {
    const std::string_view next = rest.substr(size, 1);
    const bool goes_on_alike = next.empty() || after.starts_with(next) || after.starts_with("${") ||
                               next.find_first_of("*?[") == 0;
    if (goes_on_alike && label.ends_with(label_end_for(rest.substr(0, size))))
      return rest.substr(0, size);
  }
  return label;
}

}  // namespace bulkhead::builtins
