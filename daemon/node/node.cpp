#include "daemon/node/node.hpp"

#include <fmt/core.h>

#include <thread>

#include "config/node_json.hpp"
#include "daemon/node/state_folder.hpp"
#include "daemon/repository/s3_store.hpp"

namespace bulkhead::node {

namespace fs = std::filesystem;
using nlohmann::json;
using supervisor::Job;
using supervisor::State;

/// An empty file in a state folder that a kill has kept.
constexpr std::string_view kept_marker = "kept";

namespace {

/// S3 is one more backup, with the state folder's repository as its cache.
NodeOptions with_local_repository(NodeOptions options) {
  if (repository::S3Store::is_url(options.repository))
    options.backups.push_back(std::exchange(options.repository, {}));
  if (options.repository.empty()) options.repository = options.state_dir / "repository";
  return options;
}

}  // namespace

Node::Node(supervisor::EventLoop& loop, NodeOptions options)
    : options_(with_local_repository(std::move(options))),
      lock_(lock_state(options_.state_dir)),
      catalog_(options_.state_dir / "bulkhead.db"),
      reserve_(options_.state_dir / "reserve"),
      repository_(options_.repository, options_.backups),
      pool_(loop, {.control_group = options_.control_group}),
      tending_(loop.every(std::chrono::seconds(1), [this] { tend_logs(); })) {
  fs::remove_all(options_.state_dir / "bundles");
  for (const std::string_view part : {"bundles", "data", "logs", "topologies"}) {
    fs::create_directory(options_.state_dir / part);
    check_folder(options_.state_dir / part, part == "bundles");
  }
  check_folder(options_.state_dir, false);
  check_folder(repository_.local().path_of(""), false);
}

fs::path Node::log_folder(const std::string& name) const {
  return options_.state_dir / "logs" / name;
}
fs::path Node::data_folder(const std::string& name) const {
  return options_.state_dir / "data" / name;
}

fs::path Node::state_folder(const std::string& name) const {
  return options_.state_dir / "topologies" / name;
}

supervisor::Deployment Node::deploy(const storage::Version& version, bool back_up) {
  auto checkout = refusing_faults([&] {
    bundle::Manifest manifest = bundle::decode_manifest(json::parse(version.manifest), limits());
    bundle::check_against_node(manifest);
    return repository_.check_out(
        std::move(manifest), options_.state_dir / "bundles" / (version.topology + '-'), back_up);
  });
  auto deployment = refusing_faults([&] {
    return supervisor::make_deployment(json::parse(version.definition), checkout->contents,
                                       limits());
  });
  deployment.files = std::shared_ptr<void>(nullptr, [checkout](void*) mutable {
    // Removing many files would hold the event loop up.
    checkout->lease.reset();
    if (checkout->contents.places.size() > 100)
      std::thread([last = std::move(checkout)] {}).detach();
  });
  deployment.assignment.data_folder = data_folder(version.topology);
  deployment.assignment.state_folder = state_folder(version.topology);
  deployment.secrets_folder = options_.secrets_dir;
  return deployment;
}

void Node::restore() {
  for (const storage::StoredTopology& stored : catalog_.topologies()) restore(stored);
}

void Node::restore(const storage::StoredTopology& stored) {
  const std::string& name = stored.current.topology;
  Topology& topology = topologies_[name];
  const json record = json::parse(stored.status);
  topology.version = stored.current.digest;
  topology.worker = record.at("worker").is_string() ? record.at("worker") : "";
  topology.status = supervisor::decode_status(record);
  topology.log = std::make_unique<logs::TopologyLog>(log_folder(name), limits());
  if (topology.status.is_over()) return;

  auto deployment = std::make_shared<supervisor::Deployment>();
  loop().offload(
      [=, this] { *deployment = deploy(stored.current, false); },
      [=, this, &topology, held = claim(name)](const std::exception_ptr& thrown) {
        try {
          if (thrown) std::rethrow_exception(thrown);
          topology.log->write({"info", "starting again, since the daemon has restarted"});
          if (!shutting_down_) start(topology, std::move(*deployment), Job::Retry::always);
        } catch (const std::exception& error) {
          // Not recorded, so that the next daemon tries again.
          topology.status.state = State::failed;
          topology.status.reason = error.what();
          topology.log->announce({"error", error.what()});
        }
      });
}

void Node::start(Topology& topology, supervisor::Deployment deployment, Job::Retry retry) {
  const std::string name = deployment.name();
  std::error_code reported_by_whoever_needs_it;
  fs::create_directories(data_folder(name), reported_by_whoever_needs_it);
  fs::create_directories(state_folder(name), reported_by_whoever_needs_it);
  topology.worker = deployment.worker;
  const auto changed = [this, name, &topology] {
    if (const auto waiting = topology.on_change) {
      waiting();
    } else {
      record_status(name);
    }
  };
  const auto tapped = [&topology](const json& tuple) {
    for (const auto& weak : topology.taps) {
      if (const auto tap = weak.lock()) tap->offer(tuple);
    }
  };
  topology.job = std::make_unique<Job>(
      pool_, std::move(deployment), topology.status, retry,
      Job::Listener{[&topology](const logs::Entry& entry) { topology.log->write(entry); }, changed,
                    tapped});
  topology.job->start();
}

void Node::record_status(const std::string& name) {
  const supervisor::Status& status = find(name).status;
  logs::print({status.reason.empty() ? "info" : "warn",
               fmt::format("{}{}{}", to_string(status.state), status.reason.empty() ? "" : ": ",
                           status.reason)},
              name);
  try {
    catalog_.set_status(name, config::dump_json(describe(name)));
  } catch (const std::runtime_error& error) {
    logs::print({"error", fmt::format("cannot record this: {}", error.what())}, name);
  }
}

void Node::shut_down(const supervisor::EventLoop::Callback& done) {
  shutting_down_ = true;
  const std::shared_ptr<void> last_one_out(nullptr, [done](void*) { done(); });
  for (auto& [name, topology] : topologies_) {
    if (!topology.job || topology.status.is_over()) continue;
    topology.log->write({"info", "stopping, since the daemon is"});
    topology.job->stop(supervisor::default_stop_timeout, [last_one_out] {});
  }
}

std::shared_ptr<void> Node::claim(const std::string& name) {
  if (shutting_down_) throw Refusal(Refusal::Kind::conflict, "the daemon is shutting down");
  std::erase_if(claims_, [](const auto& entry) { return entry.second.expired(); });
  auto held = std::make_shared<char>();
  if (claims_.emplace(name, held).second) return held;
  throw Refusal(
      Refusal::Kind::conflict,
      fmt::format(
          "topology \"{}\" is being submitted, started or killed; try again when that is done",
          name));
}

const Topology& Node::find(const std::string& name) const {
  if (const auto found = topologies_.find(name); found != topologies_.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(topologies_.size());
  for (const auto& [known, topology] : topologies_) names.push_back(known);
  const std::string advice = config::suggest(name, names);
  throw Refusal(Refusal::Kind::not_found,
                fmt::format("no topology \"{}\"{}{}", name, advice.empty() ? "" : "\n  ", advice));
}

bool Node::is_live(const std::string& name) const {
  const auto found = topologies_.find(name);
  return found != topologies_.end() && (!found->second.status.is_over() || found->second.on_change);
}

json Node::describe(const std::string& name) const {
  const Topology& topology = find(name);
  json all = encode(topology.status);
  all.update({{"name", name},
              {"version", topology.version},
              {"worker", topology.worker.empty() ? json() : json(topology.worker)},
              {"resources", topology.job ? topology.job->resources() : json()},
              {"droppedLogLines", topology.log->dropped()},
              {"dataDir", data_folder(name)},
              {"logDir", log_folder(name)}});
  return all;
}

json Node::list() const {
  json all = json::array();
  for (const auto& [name, topology] : topologies_) all.push_back(describe(name));
  return all;
}

void Node::discard_state(const std::string& name) const {
  std::error_code left_for_the_next_time;
  if (!fs::exists(state_folder(name) / kept_marker))
    fs::remove_all(state_folder(name), left_for_the_next_time);
}

void Node::claim_state(const std::string& name) const {
  fs::remove(state_folder(name) / kept_marker);
}

void Node::kill(const std::string& name, const Killing& killing, const Reply& reply) {
  const json answer{{"name", name},
                    {"stateDir", killing.keep_state ? json(state_folder(name)) : json()},
                    {"dataDir", killing.purge ? json() : json(data_folder(name))},
                    {"logDir", killing.purge ? json() : json(log_folder(name))}};
  const auto remove_files = [=, this] {
    if (killing.purge) claim_state(name);
    discard_state(name);
    std::error_code ignored;
    if (killing.purge) fs::remove_all(data_folder(name), ignored);
    if (killing.purge) fs::remove_all(log_folder(name), ignored);
  };
  if (killing.purge && !topologies_.contains(name) && config::is_name(name) &&
      fs::exists(log_folder(name))) {
    const auto held = claim(name);
    remove_files();
    reply.answer(answer);
    return;
  }
  const bool is_being_submitted = static_cast<bool>(find(name).on_change);
  const std::shared_ptr<void> held = is_being_submitted ? claims_.at(name).lock() : claim(name);
  if (killing.keep_state) {
    fs::create_directories(state_folder(name));
    posix::open_file(state_folder(name) / kept_marker, O_WRONLY | O_CREAT);
  }
  bool on_record = true;
  try {
    reserve_.draw_on([&] { catalog_.remove(name); });
    on_record = false;
  } catch (const std::runtime_error&) {
    // On a full disk, this can work once the files are gone.
    if (!killing.purge) throw;
  }

  Topology& topology = topologies_.at(name);
  // Dropping a waiting submit makes it answer its own client.
  topology.on_change = {};
  topology.log->write({"info", "stopping, for a kill by " + killing.origin});
  const auto forget = [=, this, held = held] {
    const auto killed = topologies_.extract(name);
    killed.mapped().log->write({"info", "killed"});
    json full_answer = answer;
    full_answer["repeats"] = encode(killed.mapped().status).at("repeats");
    logs::print({"info", "killed by " + killing.origin}, name);
    try {
      remove_files();
      if (on_record) catalog_.remove(name);
      reserve_.refill();
      reply.answer(full_answer);
    } catch (const std::runtime_error&) {
      reply.fail(std::current_exception());
    }
  };
  if (topology.job) {
    topology.job->stop(killing.timeout, forget);
  } else {
    forget();
  }
}

}  // namespace bulkhead::node
