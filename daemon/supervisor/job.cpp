#include "daemon/supervisor/job.hpp"

#include <fmt/core.h>

#include "daemon/protocol/installation.hpp"
#include "daemon/supervisor/worker_pool.hpp"

namespace bulkhead::supervisor {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

/// A topology that stays up this long starts its count of failures afresh.
constexpr auto healthy_uptime = 60s;
constexpr milliseconds longest_restart_delay = 30s;
/// What the rest of a topology gets for its drain when one of its tasks will not stop.
constexpr std::chrono::seconds overrun_timeout{3};

}  // namespace

Job::Job(WorkerPool& pool, Deployment deployment, Status& status, Retry retry, Listener listener)
    : pool_(pool),
      deployment_(std::move(deployment)),
      status_(status),
      retry_(retry),
      listener_(std::move(listener)) {
  pool_.enrol(*this);
}

Job::~Job() { pool_.withdraw(*this); }

void Job::start() {
  attempt_ = {};
  try {
    secrets_ = deployment_.secrets();
    secret_masks_ = config::masks_of(secrets_);
    worker_ = &pool_.place(*this);
  } catch (const std::runtime_error& error) {
    // An upgrade under way is not the topology's failure, and must not use up its restarts.
    if (retry_ == Retry::always && dynamic_cast<const protocol::Superseded*>(&error) != nullptr) {
      if (status_.reason != error.what()) change(State::restarting, error.what());
      timer_ = pool_.loop().after(1s, [this] { start(); });
      return;
    }
    attempt_.failure = error.what();
    timer_ = pool_.loop().after({}, [this] { left_worker(); });
    return;
  }
  status_.pid = worker_->pid();
  if (deployment_.limits.cpu > 0 && pool_.options().control_group.empty())
    log({"warn", "limits.cpu is not enforced, since no control group is delegated to Bulkhead"});
  if (finishing_) finish();
  expect_load();
}

void Job::order(std::string_view op, nlohmann::json details) {
  details.update({{"op", op}, {"topology", deployment_.name()}});
  if (worker_ != nullptr) worker_->send(details);
}

void Job::apply_activity() { order("activate", {{"active", status_.wants_active}}); }
void Job::apply_log_level() { order("log-level", {{"least", log_level()}}); }
void Job::apply_dead_letters() { order("dead-letters", {}); }
void Job::trigger(const std::string& pipeline) { order("trigger", {{"pipeline", pipeline}}); }

void Job::tap(const std::string& component, std::size_t count) {
  order("tap", {{"component", component}, {"count", count}});
}

nlohmann::json Job::resources() const {
  return worker_ != nullptr ? worker_->confinement().describe() : nlohmann::json();
}

int Job::log_level() const {
  const int own = deployment_.settings.log_level;
  return status_.log_level ? config::parse_level(status_.log_level->level).value_or(own) : own;
}

protocol::Assignment Job::assignment() const {
  protocol::Assignment assigned = deployment_.assignment;
  assigned.secrets = secrets_;
  assigned.run = status_.started;
  assigned.active = status_.wants_active;
  assigned.setbacks = status_.setbacks;
  for (protocol::Setback& setback : assigned.setbacks) {
    setback.position = config::unconceal(
        config::unconceal(setback.position, deployment_.settings.concealed), secret_masks_);
  }
  assigned.log_level = log_level();
  if (task_crash_) {
    assigned.crashed_component = task_crash_->component;
    assigned.crash = task_crash_->summary;
  }
  return assigned;
}

void Job::log(logs::Entry entry) const {
  if (!entry.is_from_bulkhead() && config::parse_level(entry.level) < log_level()) return;
  entry.text = without_secrets(std::move(entry.text));
  listener_.log(entry);
}

std::string Job::shown(std::string text) const {
  return config::conceal(without_secrets(std::move(text)), deployment_.settings.concealed);
}

FaultReport Job::shown(FaultReport report) const {
  report.summary = shown(report.summary);
  for (std::string& line : report.output) line = shown(line);
  for (protocol::Position& place : report.positions) place.position = shown(place.position);
  return report;
}

protocol::Setback Job::shown(protocol::Setback setback) const {
  setback.position = shown(setback.position);
  setback.reason = shown(setback.reason);
  return setback;
}

void Job::expect_load() {
  attempt_.loading = true;
  expect_within(std::chrono::seconds(deployment_.load_seconds.value),
                deployment_.load_seconds.refusal("the time that its static constructors take"));
}

void Job::finish() {
  finishing_ = true;
  order("finish", {});
}

void Job::stop(milliseconds timeout, EventLoop::Callback stopped) {
  if (!std::exchange(stopping_, true)) status_.repeats.clear();
  when_stopped_.push_back(std::move(stopped));
  if (worker_ != nullptr) {
    leave_within(timeout);
  } else {
    timer_.reset();
    tell_stopped();
  }
}

void Job::tell_stopped() {
  for (EventLoop::Callback& callback : std::exchange(when_stopped_, {}))
    pool_.loop().post(std::move(callback));
}

void Job::evict(milliseconds time, std::string_view why) {
  if (attempt_.interruption.empty() && !stopping_) attempt_.interruption = why;
  leave_within(time);
}

/// The drain comes first, and 15% of the time for closing after it. What remains is for the
/// neighbours, should the worker have to be killed.
void Job::leave_within(milliseconds time) {
  if (attempt_.must_leave_by && *attempt_.must_leave_by < Clock::now() + time) return;
  attempt_.must_leave_by = Clock::now() + time;
  const milliseconds drain = time * (worker_->would_evict_for(*this) ? 4 : 7) / 10;
  order("stop", {{"drain_ms", drain.count()}});
  const milliseconds patience = drain + time * 3 / 20;
  leave_timer_ = pool_.loop().after(patience, [this, patience] {
    log({"warn", attempt_.interruption.empty()
                     ? "it did not stop in time, so its worker is killed"
                     : fmt::format("its worker is killed after {} s, since {}",
                                   config::in_seconds(patience), attempt_.interruption)});
    if (attempt_.up_since && !attempt_.has_ended && !attempt_.has_told_repeats &&
        !deployment_.components.empty()) {
      note_repeats(
          "it was killed before its drain had ended, so the next start repeats all that came "
          "after its last checkpoint");
    }
    abandon();
  });
}

void Job::note_repeats(const std::string& text) {
  attempt_.has_told_repeats = true;
  status_.repeats = text;
  log({"warn", text});
}

void Job::expect_within(milliseconds time, std::string failure) {
  timer_ = pool_.loop().after(time, [this, failure = std::move(failure)] {
    if (attempt_.failure.empty() && !attempt_.finished) {
      attempt_.failure = failure + (status_.stuck ? '\n' + status_.stuck->text() : "");
    } else {
      log({"warn", failure});
    }
    if (attempt_.loading && worker_->is_shared()) go_alone("it has held up a shared worker");
    abandon();
  });
}

void Job::abandon() { worker_->abandon(*this, time_for_neighbours()); }

milliseconds Job::time_for_neighbours() const {
  if (!attempt_.must_leave_by || attempt_.overran) return default_stop_timeout;
  return std::max(0ms,
                  std::chrono::duration_cast<milliseconds>(*attempt_.must_leave_by - Clock::now()));
}

void Job::left_worker() {
  worker_ = nullptr;
  timer_.reset();
  leave_timer_.reset();
  status_.pid = 0;
  status_.stuck.reset();
  status_.trouble.clear();
  status_.libraries.clear();
  if (stopping_) {
    if (!attempt_.failure.empty()) {
      ++status_.failures;
      log({"error", attempt_.failure});
    }
    if (attempt_.finished) change(State::finished);
    tell_stopped();
  } else if (attempt_.finished) {
    log({"info", "finished"});
    change(State::finished);
  } else if (!attempt_.failure.empty() || attempt_.interruption.empty()) {
    handle_failure();
  } else if (retry_ == Retry::never && !attempt_.rewound) {
    log({"error", attempt_.interruption});
    change(State::failed, attempt_.interruption);
  } else if (attempt_.is_outage) {
    if (was_healthy()) outages_in_a_row_ = 0;
    ++outages_in_a_row_;
    const std::string reason = "nothing gets through, as in an outage: " + attempt_.interruption;
    log({"error", reason});
    restart_after(restart_delay(outages_in_a_row_), reason);
  } else {
    outages_in_a_row_ = 0;
    restart_after({}, attempt_.interruption);
  }
}

bool Job::was_healthy() const {
  return attempt_.up_since && Clock::now() - *attempt_.up_since > healthy_uptime;
}

void Job::handle_failure() {
  const std::string failure = attempt_.failure.empty() ? "its worker ended" : attempt_.failure;
  log({"error", failure});
  if (retry_ != Retry::always) {
    change(State::failed, failure);
    return;
  }
  ++status_.failures;
  if (attempt_.is_refused) {
    change(State::failed, failure);
    return;
  }
  // A task has a count of retries of its own.
  if (was_healthy() || (task_crash_ && attempt_.up_since)) failures_in_a_row_ = 0;
  const std::string summary = failure.substr(0, failure.find('\n'));
  const std::optional<std::uint32_t> limit = deployment_.settings.restart_limit;
  ++failures_in_a_row_;
  if (limit && failures_in_a_row_ >= *limit) {
    const std::string reason = fmt::format(
        "not restarted after {} failures in a row "
        "(topology.restart.limit); the last: {}",
        failures_in_a_row_, summary);
    log({"error", reason});
    change(State::failed, reason);
    return;
  }
  restart_after(restart_delay(failures_in_a_row_), summary);
}

milliseconds Job::restart_delay(std::uint32_t in_a_row) const {
  const milliseconds first = deployment_.settings.restart_delay;
  return std::min(first * (1 << std::min(in_a_row - 1, 20U)),
                  std::max(longest_restart_delay, first));
}

void Job::restart_after(milliseconds delay, std::string reason) {
  log({"warn", delay > 0ms ? fmt::format("restarting in {} s", config::in_seconds(delay))
                           : "restarting: " + reason});
  ++status_.restarts;
  timer_ = pool_.loop().after(delay, [this] { start(); });
  change(State::restarting, std::move(reason));
}

void Job::change(State state, std::string reason) {
  status_.state = state;
  status_.reason = shown(std::move(reason));
  listener_.changed();
}

void Job::take_event(const nlohmann::json& event) {
  const std::string kind = event.at("event");
  if (kind == "log") {
    logs::Entry entry{event.at("level"), event.at("text")};
    if (const std::string id = event.at("component"); !id.empty()) {
      entry.source = fmt::format("{}:{}", id, event.at("task").get<int>());
    }
    log(entry);
  } else if (kind == "counts") {
    status_.components = event.at("components");
    status_.pipelines = event.at("pipelines");
    status_.trouble = shown(event.at("trouble").get<std::string>());
    status_.counted_at = config::in_seconds(Clock::now().time_since_epoch());
    status_.given_up = event.at("given_up");
    if (!event.at("checkpoint").is_null()) status_.checkpoint = event.at("checkpoint");
  } else if (kind == "tapped") {
    nlohmann::json tuple = event.at("tuple");
    tuple["values"] = config::conceal_within(tuple.at("values"), secret_masks_);
    listener_.tapped(tuple);
  } else if (kind == "activity") {
    const State state = event.at("active") ? State::active : State::inactive;
    if (status_.is_up() && status_.state != state) change(state);
  } else if (kind == "passed") {
    for (const protocol::Setback passed : event.at("setbacks")) {
      std::erase_if(status_.setbacks, [&](const auto& known) {
        return known.is_about(passed) || known.is_about(shown(passed));
      });
    }
    listener_.changed();
  } else if (kind == "repeats") {
    note_repeats(event.at("text"));
  } else if (kind == "overran") {
    attempt_.overran = !stopping_;
    evict(overrun_timeout, event.at("reason").get<std::string>());
  } else if (kind == "libraries") {
    status_.libraries = event.at("libraries");
  } else if (kind == "resumed") {
    status_.stuck.reset();
    log({"info", "the stuck call has returned"});
  } else if (kind == "waiting") {
    timer_.reset();
  } else if (kind == "loading") {
    expect_load();
  } else if (kind == "crowded") {
    if (worker_->is_shared() && retry_ != Retry::never) {
      attempt_.interruption = "its worker has no static TLS left for its libraries";
      go_alone("it does not fit into the shared worker");
    }
  } else if (kind == "loaded") {
    attempt_.loading = false;
    const std::chrono::milliseconds limit = deployment_.settings.start_timeout;
    expect_within(limit, fmt::format("open and prepare took over topology.start.timeout.secs ({})",
                                     config::in_seconds(limit)));
  } else if (kind == "up") {
    take_up();
  } else if (kind == "ended") {
    take_end(event);
  } else if (kind == "released") {
    timer_.reset();
    leave_timer_.reset();
    worker_->release(*this, event.at("leftovers"), time_for_neighbours());
  }
}

void Job::take_up() {
  timer_.reset();
  attempt_.up_since = Clock::now();
  deployment_.assignment.consent = {};
  task_crash_.reset();
  if (retry_ == Retry::once_up) retry_ = Retry::always;
  log({"info", fmt::format("running in worker process {}", status_.pid)});
  change(status_.wants_active ? State::active : State::inactive);
}

void Job::take_end(const nlohmann::json& event) {
  attempt_.finished = event.at("end") == "finished";
  attempt_.has_ended = true;
  attempt_.is_refused = event.at("end") == "refused";
  attempt_.is_outage = event.at("end") == "outage";
  attempt_.rewound = attempt_.is_outage || event.at("end") == "rewound";
  const bool only_crowded = attempt_.loading && status_.alone && worker_->is_shared();
  if (attempt_.rewound) {
    attempt_.interruption = event.at("reason");
  } else if (attempt_.failure.empty() && !only_crowded) {
    attempt_.failure = event.at("reason");
  }
  for (const protocol::Setback told : event.at("setbacks")) {
    const protocol::Setback setback = shown(told);
    std::erase_if(status_.setbacks, [&](const auto& known) { return known.is_about(setback); });
    status_.setbacks.push_back(setback);
  }
  attempt_.loading = false;
  status_.given_up = event.at("given_up");
  expect_within(default_stop_timeout, "its static destructors did not return");
}

void Job::take_stuck_report(FaultReport report, bool still_stuck) {
  log({"warn", report.text()});
  if (still_stuck) status_.stuck = shown(std::move(report));
}

void Job::go_alone(std::string_view why) {
  status_.alone = true;
  log({"warn", fmt::format("{}, and runs in one of its own from now on", why)});
}

void Job::take_crash(const FaultReport& report, bool in_shared_worker) {
  const bool is_own = report.topology == deployment_.name();
  if (!is_own && !report.topology.empty()) {
    attempt_.interruption = "its worker ended: " + report.summary;
    return;
  }
  status_.crash = shown(report);
  if (std::ranges::count(deployment_.tasks, report.component) > 0) task_crash_ = status_.crash;
  if (attempt_.failure.empty() && !attempt_.finished && !stopping_) {
    attempt_.failure = report.text();
  } else {
    log({"error", report.text()});
  }
  if (!in_shared_worker || retry_ != Retry::always) return;
  if (was_healthy()) unexplained_ends_ = 0;
  if (is_own) {
    go_alone("it has crashed a shared worker");
  } else if (++unexplained_ends_ == 2) {
    // Only apart can the innocent be told from the culprit.
    failures_in_a_row_ = 0;
    go_alone("nobody can be blamed for two ends of its shared worker");
  }
}

}  // namespace bulkhead::supervisor
