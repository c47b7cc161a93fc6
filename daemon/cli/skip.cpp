#include <nlohmann/json.hpp>

#include "daemon/cli/change_options.hpp"

namespace bulkhead::cli {

Command skip_command() {
  struct Record {
    std::string spout;
    std::string position;
    bool cancel = false;
  };
  auto record = std::make_shared<Record>();
  return changing_command(
      "skip", "Restart a topology, and leave out one record that it crashes on",
      {{"SPOUT", &record->spout, "", "Its id"},
       {"POSITION", &record->position, "", "As the crash report gives it"},
       {"--cancel", &record->cancel, "", "Take back a skip that `status` still shows"}},
      [record] {
        return nlohmann::json{
            {"spout", record->spout}, {"position", record->position}, {"cancel", record->cancel}};
      });
}

}  // namespace bulkhead::cli
