#include "daemon/node/dead_letters.hpp"

#include <nlohmann/json.hpp>

#include "daemon/node/node.hpp"
#include "daemon/storage/dead_letter_file.hpp"
#include "daemon/storage/dead_letter_json.hpp"

namespace bulkhead::node {

using nlohmann::json;

std::uint64_t count_dead_letters(const Node& node, const std::string& name,
                                 const std::filesystem::path& folder) {
  std::uint64_t count = 0;
  if (std::filesystem::exists(storage::DeadLetterFile::file_in(folder)))
    node.run_as_owner(name, folder, [&] { count = storage::DeadLetterFile(folder).count(); });
  return count;
}

json list_dead_letters(const std::filesystem::path& state_folder, std::int64_t after,
                       const config::Masks& masks) {
  json all = json::array();
  for (const auto& [letter, is_replaying] : storage::DeadLetterFile(state_folder).list(after)) {
    json shown = storage::describe(letter, masks);
    shown["id"] = letter.id;
    shown["replaying"] = is_replaying;
    all.push_back(std::move(shown));
  }
  return all;
}

}  // namespace bulkhead::node
