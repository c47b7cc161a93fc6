#include "daemon/node/submission.hpp"

#include <fmt/core.h>

#include "config/node_json.hpp"

namespace bulkhead::node {

namespace fs = std::filesystem;
using nlohmann::json;
using supervisor::Job;
using supervisor::State;

void Submission::begin(Node& node, const std::string& name, std::function<Change()> read,
                       repository::Lease upload, Reply reply) {
  // Held from now, so that what `read` finds on record is still true when it is acted on.
  std::shared_ptr<void> claim = name.empty() ? nullptr : node.claim(name);
  const auto self = std::make_shared<Submission>(node, std::move(upload), std::move(reply));
  self->claim_ = std::move(claim);
  self->in_background([self, read = std::move(read)] { self->change_ = read(); },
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

void Submission::admit() {
  if (!claim_) claim_ = node_.claim(name());
  if (const auto found = node_.topologies_.find(name()); found != node_.topologies_.end()) {
    const Topology& existing = found->second;
    const State state = existing.status.state;
    if (change_.kind == Change::Kind::create) {
      throw Refusal(Refusal::Kind::conflict,
                    fmt::format("topology \"{}\" exists already, and is {}\n"
                                "  submit with --replace or another --name, or kill it first",
                                name(), to_string(state)));
    }
    const bool is_same = existing.version == change_.version.digest;
    if (is_same && change_.kind == Change::Kind::replace && !change_.consent.drops() &&
        (existing.status.is_up() || state == State::finished)) {
      succeed(false);
      return;
    }
    if (is_same) change_.kind = Change::Kind::restart;
  }
  in_background(
      [this] {
        deployment_ = node_.deploy(change_.version, change_.kind != Change::Kind::restart);
      },
      &Submission::try_loading);
}

void Submission::try_loading() {
  refusing_faults([this] { node_.pool_.check_room(deployment_); });
  refusing_faults([this] { return deployment_.secrets(); });
  // A trial protects the version before, and a worker's other topologies.
  if (!node_.topologies_.contains(name()) && deployment_.worker.empty()) {
    start();
    return;
  }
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
  const auto found = node_.topologies_.find(name());
  if (found == node_.topologies_.end() || !found->second.job) {
    start();
    return;
  }
  if (!found->second.status.is_over())
    found->second.log->write({"info", "stopping, for a " + change_.version.cause});
  found->second.job->stop(supervisor::default_stop_timeout, then(&Submission::start));
}

void Submission::start() {
  had_log_ = fs::exists(node_.log_folder(name()));
  had_data_ = fs::exists(node_.data_folder(name()));
  if (const auto found = node_.topologies_.find(name()); found != node_.topologies_.end()) {
    Topology& old = found->second;
    previous_ = Previous{node_.catalog_.history(name()).at(0), old.worker, old.status};
    if (old.job && !old.status.is_over()) previous_->deployment = old.job->deployment();
  } else {
    node_.discard_state(name());
    auto log = std::make_unique<logs::TopologyLog>(node_.log_folder(name()), node_.limits());
    node_.topologies_[name()].log = std::move(log);
  }
  Topology& topology = node_.topologies_.at(name());
  topology.job.reset();
  topology.version = change_.version.digest;
  topology.status = first_status(topology.status);
  topology.on_change = then(&Submission::judge_start);
  topology.log->announce({"info", fmt::format("{} by {}, as version {}", change_.version.cause,
                                              change_.origin, topology.version)});
  deployment_.assignment.consent = change_.consent;
  node_.start(topology, std::move(deployment_), Job::Retry::once_up);
}

supervisor::Status Submission::first_status(const supervisor::Status& before) const {
  supervisor::Status status;
  status.started = change_.continues_run ? before.started : supervisor::name_of_new_run();
  status.alone = before.alone;
  if (!change_.consent.fresh) status.repeats = before.repeats;
  status.log_level = before.log_level;
  status.wants_active = change_.active.value_or(before.wants_active);
  if (!change_.consent.fresh) status.setbacks = before.setbacks;
  // Other code gets tries of its own.
  std::erase_if(status.setbacks, [this](const protocol::Setback& known) {
    return (change_.kind != Change::Kind::restart && !known.skip) ||
           (change_.skip && change_.skip->is_about(known));
  });
  if (change_.skip && change_.skip->skip) status.setbacks.push_back(*change_.skip);
  return status;
}

void Submission::judge_start() {
  Topology& topology = node_.topologies_.at(name());
  const supervisor::Status& status = topology.status;
  try {
    if (status.state == State::failed || status.failures > 0) {
      std::string consequence;
      if (previous_ && previous_->version.digest != change_.version.digest)
        consequence = "\n  it goes back to version " + previous_->version.digest;
      if (previous_ && recorded_ && change_.consent.drops())
        consequence += "\n  the state that was dropped does not come back";
      throw Refusal(Refusal::Kind::invalid, (recorded_ ? "it failed while it was settling: " : "") +
                                                status.explanation() + consequence);
    }
    if (recorded_) node_.record_status(name());
    if (status.state == State::restarting) return;
    if (!recorded_) record();
    if (change_.settle.count() == 0 || status.state == State::finished) {
      settled();
    } else if (!settling_) {
      settling_ = node_.loop().after(change_.settle, [weak = weak_from_this()] {
        if (const auto self = weak.lock()) self->settled();
      });
    }
  } catch (const std::exception& error) {
    const std::string_view reason = error.what();
    topology.log->announce({"warn", fmt::format("the {} has failed: {}", change_.version.cause,
                                                reason.substr(0, reason.find('\n')))});
    start_failure_ = std::current_exception();
    settling_.reset();
    topology.on_change = {};
    topology.job->stop(supervisor::default_stop_timeout, then(&Submission::undo_start));
  }
}

void Submission::record() {
  const std::string status = config::dump_json(node_.describe(name()));
  if (change_.kind == Change::Kind::restart) {
    node_.catalog_.set_status(name(), status);
  } else {
    node_.catalog_.record(change_.version, status);
  }
  recorded_ = true;
  node_.claim_state(name());
  node_.reserve_.refill();
}

void Submission::settled() {
  settling_.reset();
  node_.topologies_.at(name()).on_change = {};
  succeed(true);
}

void Submission::undo_start() {
  if (previous_) {
    Topology& topology = node_.topologies_.at(name());
    topology.job.reset();
    topology.version = previous_->version.digest;
    topology.worker = previous_->worker;
    topology.status = previous_->status;
    topology.log->announce({"warn", "going back to version " + topology.version});
    if (previous_->deployment) {
      topology.status.state = State::starting;
      // Only what the other version has added can be a misfit.
      previous_->deployment->assignment.consent.drop_misfits = recorded_;
      node_.start(topology, std::move(*previous_->deployment), Job::Retry::always);
    }
    previous_->version.cause = "rollback";
    if (recorded_)
      node_.catalog_.record(previous_->version, config::dump_json(node_.describe(name())));
  } else {
    if (recorded_) node_.catalog_.remove(name());
    node_.topologies_.erase(name());
    node_.discard_state(name());
    std::error_code ignored;
    if (!had_log_ && !recorded_) fs::remove_all(node_.log_folder(name()), ignored);
    if (!had_data_ && !recorded_) fs::remove_all(node_.data_folder(name()), ignored);
  }
  fail(start_failure_);
}

void Submission::succeed(bool changed) {
  json answer = node_.describe(name());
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
