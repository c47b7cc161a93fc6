#include "daemon/node/killing.hpp"

#include "daemon/node/pending_change.hpp"
#include "daemon/node/trash.hpp"

namespace bulkhead::node {
namespace {

using nlohmann::json;

/// From here on, a daemon that starts finishes the kill.
void take_off_record(Node& node, const std::string& name, const Killing& killing,
                     const std::optional<storage::StoredTopology>& writer) {
  node.reserve().draw_on([&] {
    if (writer) node.folders().label(name, *writer);
    node.folders().set_kept(name, killing.keep_state);
    node.catalog().remove(name);
  });
}

void purge_logs_and_data(const Node& node, const std::string& name) {
  std::error_code ignored;
  std::filesystem::remove_all(node.data_folder(name), ignored);
  std::filesystem::remove_all(node.log_folder(name), ignored);
}

/// What the sinks held at the stop and had not written. Its source may have deleted those records.
std::uint64_t unwritten_bytes(const supervisor::Status& status) {
  double bytes = 0;
  for (const protocol::ComponentCounts& component : status.components) {
    const auto gauge = component.metrics.find("unwrittenBytes");
    if (gauge != component.metrics.end() && gauge->second > 0) bytes += gauge->second;
  }
  return static_cast<std::uint64_t>(std::min(bytes, 0x1p63));
}

Killing keeping_unwritten_rows(Killing killing, const supervisor::Status& status) {
  if (!killing.purge && unwritten_bytes(status) > 0) killing.keep_state = true;
  return killing;
}

/// Returns the answer to the kill.
json dispose_of_state(Node& node, const std::string& name, const Killing& killing) {
  const auto dropped = conclude_change(node.catalog(), node.folders(), name);
  std::optional<TrashEntry> entry;
  node.folders().set_kept(name, killing.keep_state);
  if (!killing.keep_state) entry = node.folders().set_aside(name, causes::kill);
  node.version_states().remove(name);
  node.forget_unused_values();
  node.reserve().refill();
  const json set_aside = entry ? describe(*entry) : json();
  return {{"name", name},
          {"setAside", set_aside},
          {"setAsideByChange", dropped ? describe(*dropped) : json()},
          {"stateDir", killing.keep_state ? json(node.state_folder(name)) : json()},
          {"dataDir", killing.purge ? json() : json(node.data_folder(name))},
          {"logDir", killing.purge ? json() : json(node.log_folder(name))}};
}

}  // namespace

void kill_topology(Node& node, const std::string& name, const Killing& killing,
                   const Reply& reply) {
  if (killing.purge && !node.has(name) && config::is_name(name) &&
      (std::filesystem::exists(node.log_folder(name)) || node.folders().is_kept(name))) {
    const Claim held = node.claim(name);
    purge_logs_and_data(node, name);
    reply.answer(dispose_of_state(node, name, killing));
    return;
  }
  Topology& topology = node.find(name);
  const Claim held = topology.watcher ? node.current_claim(name) : node.claim(name);
  auto writer = node.catalog().find(name);
  if (writer && writer->current.digest == topology.version)
    writer->status = node.stored_status(name);
  bool on_record = true;
  try {
    take_off_record(node, name, keeping_unwritten_rows(killing, topology.status), writer);
    on_record = false;
  } catch (const std::runtime_error&) {
    // On a full disk, this can work once the logs and data are gone.
    if (!killing.purge) throw;
  }

  // Dropping a waiting submit makes it answer its own client.
  topology.watcher.reset();
  topology.log->write({"info", "stopping, for a kill by " + killing.origin});
  const auto stopped = [&node, name, killing, reply, writer, on_record, held] {
    node.find(name).log->write({"info", "killed"});
    const json repeats = node.describe(name).at("repeats");
    const std::uint64_t unwritten = unwritten_bytes(node.find(name).status);
    const Killing done = keeping_unwritten_rows(killing, node.find(name).status);
    node.forget(name);
    logs::print({"info", "killed by " + killing.origin}, name);
    try {
      if (killing.purge) purge_logs_and_data(node, name);
      if (on_record) take_off_record(node, name, done, writer);
      json answer = dispose_of_state(node, name, done);
      answer["unwrittenBytes"] = unwritten;
      answer["repeats"] = repeats;
      reply.answer(answer);
    } catch (const std::runtime_error&) {
      reply.fail(std::current_exception());
    }
  };
  if (topology.job) {
    topology.job->stop(killing.timeout, stopped);
  } else {
    stopped();
  }
}

}  // namespace bulkhead::node
