#include <nlohmann/json.hpp>

#include "daemon/cli/change_options.hpp"

namespace bulkhead::cli {

Command skip_command() {
  auto record = std::make_shared<std::pair<std::string, std::string>>();
  return changing_command(
      "skip", "Restart a topology, and leave out one record that it crashes on",
      {{"SPOUT", &record->first, "", "Its id"},
       {"POSITION", &record->second, "", "As the crash report gives it"}},
      [record] { return nlohmann::json{{"spout", record->first}, {"position", record->second}}; });
}

}  // namespace bulkhead::cli
