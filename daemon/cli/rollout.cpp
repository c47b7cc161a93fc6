#include "daemon/cli/rollout.hpp"

#include <fmt/core.h>

#include "daemon/cli/output.hpp"

namespace bulkhead::cli {
namespace {

/// Returns what it has done. `before` is the version that the node ran, or null.
std::string restore_node(const api::Client& node, const std::string& name,
                         const nlohmann::json& before) {
  try {
    if (before.is_null()) {
      // It may have resumed from state that an earlier kill kept.
      std::ignore = node.call("DELETE", api::topology_target(name, "?keepState=true"));
      return "it is killed again, and its state is kept";
    }
    const nlohmann::json request{{"to", before}, {"dropMisfits", true}};
    std::ignore = node.call("POST", api::topology_target(name, "/rollback"), request.dump());
    return "it is back at version " + abbreviated(before);
  } catch (const std::runtime_error& error) {
    return fmt::format("it could NOT be taken back: {}", error.what());
  }
}

}  // namespace

std::vector<Fleet::Answer> roll_out(
    Fleet& fleet, const std::string& name,
    const std::function<nlohmann::json(const api::Client&)>& submit) {
  const auto before = fleet.gather([&](const api::Client& node) {
    for (const nlohmann::json& status : node.get("/v1/topologies")) {
      if (status.at("name") == name) return status.at("version");
    }
    return nlohmann::json();
  });
  fleet.require_all();

  std::vector<Fleet::Answer> done;
  for (const api::Client& node : fleet.nodes()) {
    try {
      nlohmann::json answer = submit(node);
      done.push_back({node.address().text(), std::move(answer)});
    } catch (const std::runtime_error& error) {
      std::string report = fmt::format("on {}: {}", node.address().text(), error.what());
      if (dynamic_cast<const api::Unreachable*>(&error) != nullptr)
        report += "\n  which version that node has is not known";
      for (std::size_t i = done.size(); i-- > 0;) {
        if (done[i].body.at("version") == before[i].body) continue;
        report += fmt::format("\n  on {}: {}", done[i].host,
                              restore_node(fleet.nodes()[i], name, before[i].body));
      }
      throw std::runtime_error(report);
    }
  }
  return done;
}

}  // namespace bulkhead::cli
