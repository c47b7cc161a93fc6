#include <nlohmann/json.hpp>

#include "daemon/cli/change_options.hpp"

namespace bulkhead::cli {

Command rollback_command() {
  struct Wanted {
    std::string to;
    bool with_state = false;
  };
  auto wanted = std::make_shared<Wanted>();
  return changing_command(
      "rollback", "Run an earlier version, on the current state or on its own",
      {{"--to", &wanted->to, "VERSION", "Or its first digits; default: the one before"},
       {"--with-state", &wanted->with_state, "",
        "Go back to the state that it left, and set the current state aside"}},
      [wanted] { return nlohmann::json{{"to", wanted->to}, {"withState", wanted->with_state}}; });
}

}  // namespace bulkhead::cli
