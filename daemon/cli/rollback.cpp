#include <nlohmann/json.hpp>

#include "daemon/cli/change_options.hpp"

namespace bulkhead::cli {

Command rollback_command() {
  auto to = std::make_shared<std::string>();
  return changing_command(
      "rollback", "Run an earlier version on the current state",
      {{"--to", to.get(), "VERSION", "Or its first digits; default: the one before"}},
      [to] { return nlohmann::json{{"to", *to}}; });
}

}  // namespace bulkhead::cli
