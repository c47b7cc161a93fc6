#include "commit_marker.hpp"

#include <nlohmann/json.hpp>

namespace bulkhead::builtins::kafka {
namespace {

using Runs = std::vector<std::tuple<std::int64_t, std::int64_t, int>>;

}  // namespace

std::string CommitMarker::encode() const {
  Runs runs;
  for (const auto& [row, error] : refused) {
    if (row >= next) break;
    if (!runs.empty()) {
      auto& [first, length, code] = runs.back();
      if (first + length == row && code == error) {
        ++length;
        continue;
      }
    }
    runs.emplace_back(row, 1, error);
  }
  return nlohmann::json{{"next", next}, {"refused", runs}, {"digest", digest}}.dump();
}

CommitMarker CommitMarker::decode(std::string_view text) {
  try {
    const auto object = nlohmann::json::parse(text);
    CommitMarker marker{.next = object.at("next"), .digest = object.at("digest")};
    for (const auto& [first, length, code] : object.at("refused").get<Runs>()) {
      for (std::int64_t row = first; row < first + length; ++row)
        marker.refused[row] = static_cast<ErrorCode>(code);
    }
    return marker;
  } catch (const nlohmann::json::exception& error) {
    throw Error(std::string("a record in commitTopic is no commit marker: ") + error.what());
  }
}

}  // namespace bulkhead::builtins::kafka
