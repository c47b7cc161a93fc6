#include "daemon/node/submission.hpp"

#include <fmt/core.h>

#include "config/node_json.hpp"

namespace bulkhead::node {

namespace fs = std::filesystem;
using nlohmann::json;
using supervisor::Job;
using supervisor::State;

void Submission::begin(Node& node, json request, repository::Lease upload, Reply reply) {
  const auto self = std::make_shared<Submission>(node, std::move(upload), std::move(reply));
  self->in_background(
      [self, request = std::move(request)] { refusing_faults([&] { self->read(request); }); },
      &Submission::admit);
}

Submission::~Submission() {
  if (!answered_)
    reply_.refuse(Refusal::Kind::conflict, "the topology was stopped while it was starting");
}

supervisor::EventLoop::Callback Submission::then(Step step) {
  return [self = shared_from_this(), step] {
    try {
      if (self->node_.shutting_down_)
        throw Refusal(Refusal::Kind::conflict, "the daemon is shutting down");
      (*self.*step)();
    } catch (const std::exception&) {
      self->fail(std::current_exception());
    }
  };
}

void Submission::in_background(supervisor::EventLoop::Callback work, Step next) {
  node_.loop().offload(std::move(work),
                       [this, proceed = then(next)](const std::exception_ptr& thrown) {
                         thrown ? fail(thrown) : proceed();
                       });
}

void Submission::read(const json& request) {
  const json& definition = request.at("definition");
  config::Diagnostics faults;
  version_.topology =
      config::read_topology(config::decode(definition), node_.limits(), faults).name;
  faults.raise();
  const bundle::Manifest manifest = bundle::decode_manifest(request.at("manifest"), node_.limits());
  version_.digest = bundle::version_of(definition, manifest);
  version_.definition = definition.dump();
  version_.manifest = encode(manifest).dump();
  replace_ = request.value("replace", false);
}

void Submission::admit() {
  const std::string& name = version_.topology;
  claim_ = node_.claim(name);
  if (const auto found = node_.topologies_.find(name); found != node_.topologies_.end()) {
    const Topology& existing = found->second;
    const State state = existing.status.state;
    if (!replace_) {
      throw Refusal(Refusal::Kind::conflict,
                    fmt::format("topology \"{}\" exists already, and is {}\n"
                                "  submit with --replace or another --name, or kill it first",
                                name, to_string(state)));
    }
    if (existing.version == version_.digest &&
        (state == State::active || state == State::finished)) {
      succeed(false);
      return;
    }
  }
  in_background([this] { deployment_ = node_.deploy(version_, true); }, &Submission::try_loading);
}

void Submission::try_loading() {
  refusing_faults([this] { node_.pool_.check_room(deployment_); });
  refusing_faults([this] { return deployment_.secrets(); });
  const auto changed = [this, proceed = then(&Submission::stop_previous)] {
    node_.loop().post(proceed);
  };
  trial_ =
      std::make_unique<Job>(node_.pool_, deployment_.for_trial(), trial_status_, Job::Retry::never,
                            Job::Listener{[](const logs::Entry&) {}, changed});
  trial_->start();
}

void Submission::stop_previous() {
  trial_.reset();
  if (trial_status_.state != State::finished)
    throw Refusal(Refusal::Kind::invalid, trial_status_.explanation());
  const auto found = node_.topologies_.find(version_.topology);
  if (found == node_.topologies_.end() || !found->second.job) {
    start();
    return;
  }
  found->second.log->write({"info", "stopping, to be replaced"});
  found->second.job->stop(supervisor::default_stop_timeout, then(&Submission::start));
}

void Submission::start() {
  const std::string& name = version_.topology;
  had_log_ = fs::exists(node_.log_folder(name));
  had_data_ = fs::exists(node_.data_folder(name));
  if (const auto found = node_.topologies_.find(name); found != node_.topologies_.end()) {
    Topology& old = found->second;
    previous_ = Previous{old.version, old.worker, old.status};
    if (old.job && !old.status.is_over()) previous_->deployment = old.job->deployment();
  } else {
    fs::remove_all(node_.state_folder(name));
    auto log = std::make_unique<logs::LogFile>(node_.log_folder(name));
    node_.topologies_[name].log = std::move(log);
  }
  Topology& topology = node_.topologies_.at(name);
  topology.job.reset();
  topology.version = version_.digest;
  topology.status = {.alone = topology.status.alone};
  topology.on_change = then(&Submission::judge_start);
  topology.log->write({"info", "submitted, as version " + version_.digest});
  node_.start(topology, std::move(deployment_), Job::Retry::once_up);
}

void Submission::judge_start() {
  const std::string& name = version_.topology;
  Topology& topology = node_.topologies_.at(name);
  if (topology.status.state == State::restarting) return;
  try {
    if (topology.status.state == State::failed)
      throw Refusal(Refusal::Kind::invalid, topology.status.explanation());
    node_.catalog_.record(version_, config::dump_json(node_.describe(name)));
    topology.on_change = {};
    logs::print({"info", "submitted, as version " + version_.digest}, name);
    succeed(true);
  } catch (const std::exception&) {
    start_failure_ = std::current_exception();
    topology.on_change = {};
    topology.job->stop(supervisor::default_stop_timeout, then(&Submission::undo_start));
  }
}

void Submission::undo_start() {
  const std::string& name = version_.topology;
  if (previous_) {
    Topology& topology = node_.topologies_.at(name);
    topology.job.reset();
    topology.version = previous_->version;
    topology.worker = previous_->worker;
    topology.status = previous_->status;
    topology.log->write({"warn", "going back to version " + topology.version});
    if (previous_->deployment) {
      topology.status.state = State::starting;
      node_.start(topology, std::move(*previous_->deployment), Job::Retry::always);
    }
  } else {
    node_.topologies_.erase(name);
    std::error_code ignored;
    fs::remove_all(node_.state_folder(name), ignored);
    if (!had_log_) fs::remove_all(node_.log_folder(name), ignored);
    if (!had_data_) fs::remove_all(node_.data_folder(name), ignored);
  }
  fail(start_failure_);
}

void Submission::succeed(bool changed) {
  json answer = node_.describe(version_.topology);
  answer["changed"] = changed;
  answered_ = true;
  claim_.reset();
  upload_.reset();
  reply_.answer(answer);
}

void Submission::fail(const std::exception_ptr& error) {
  answered_ = true;
  claim_.reset();
  upload_.reset();
  deployment_ = {};
  reply_.fail(error);
}

}  // namespace bulkhead::node
