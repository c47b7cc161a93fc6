#include "daemon/node/steering.hpp"

#include <fmt/core.h>

namespace bulkhead::node {
namespace {

/// Changes what an operator wants, or throws if that cannot be recorded.
Topology& amend(Node& node, const std::string& name,
                const std::function<void(supervisor::Status&)>& change) {
  Topology& topology = node.find(name);
  const Claim held = node.claim(name);
  const supervisor::Status before = topology.status;
  change(topology.status);
  try {
    node.catalog().set_status(name, node.stored_status(name));
  } catch (const std::runtime_error&) {
    topology.status = before;
    throw;
  }
  return topology;
}

}  // namespace

void set_active(Node& node, const std::string& name, bool active, const std::string& origin) {
  const Topology& topology = amend(node, name, [&](auto& status) { status.wants_active = active; });
  topology.log->announce({"info", (active ? "activated by " : "deactivated by ") + origin});
  topology.job->apply_activity();
}

void set_log_level(Node& node, const std::string& name, std::optional<supervisor::LogLevel> level,
                   const std::string& origin) {
  const Topology& topology = amend(node, name, [&](auto& status) { status.log_level = level; });
  topology.log->announce({"info", level ? fmt::format("log level set to {} until {} by {}",
                                                      level->level, level->until, origin)
                                        : "log level reset by " + origin});
  if (topology.job) topology.job->apply_log_level();
}

std::shared_ptr<Tap> open_tap(Node& node, const std::string& name, const std::string& component,
                              std::size_t rate, std::size_t count) {
  Topology& topology = node.find(name);
  if (!topology.job || !node.is_live(name))
    throw Refusal(Refusal::Kind::conflict, fmt::format("topology \"{}\" is not running", name));
  const std::vector<std::string>& ids = topology.job->deployment().components;
  if (std::ranges::count(ids, component) == 0) {
    throw Refusal(Refusal::Kind::not_found,
                  fmt::format("there is no spout or bolt \"{}\"\n  {}", component,
                              config::suggest(component, ids)));
  }
  topology.taps.remove_if([](const auto& weak) { return weak.expired(); });
  auto tap = std::make_shared<Tap>(component, rate, count);
  topology.taps.push_back(tap);
  return tap;
}

}  // namespace bulkhead::node
