#include "daemon/scheduler/planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace bulkhead::scheduler {
namespace {

using host::Level;

constexpr std::chrono::seconds poll_period{1};
constexpr std::string_view not_ready = "not ready";

/// An iteration is saved before its firing is, so a crash can leave the firing to be inferred.
std::optional<SavedSchedule> schedule_in(History& history) {
  const std::optional<SavedSchedule> saved = history.schedule();
  const std::vector<Iteration> last = history.regular_before(INT64_MAX, 1);
  if (!saved || last.empty()) return saved;
  const bool has_fired_since =
      saved->next ? last[0].scheduled >= *saved->next : last[0].scheduled > saved->last;
  if (!has_fired_since) return saved;
  return SavedSchedule{last[0].scheduled};
}

bool lets_successors_run(const TaskRun& run, const config::Task& task) {
  return run.progress == Progress::succeeded ||
         (run.progress == Progress::failed && !task.critical);
}

bool is_over(const TaskRun& run) {
  return run.progress == Progress::succeeded || run.progress == Progress::failed ||
         run.progress == Progress::skipped;
}

}  // namespace

Planner::Planner(const config::Plan& plan, History& history, Log log, WallTime now, bool once)
    : plan_(plan),
      history_(history),
      log_(std::move(log)),
      timetable_(plan.pipeline, schedule_in(history), now),
      once_(once),
      once_until_(config::firing_after(plan.pipeline, now, now)) {
  if (!once) record_schedule(now);
  if (plan.type && !timetable_.has_schedule() && !once) next_poll_ = now;
  for (Iteration& iteration : history.regular_before(INT64_MAX, 1)) last_ = std::move(iteration);
  if (last_ && last_->progress != Progress::running) pacing_.note_end(*last_, false);
  pacing_.note_restart(now);
  reread_backfill();
  for (Iteration& iteration : history.running()) {
    log_(Level::info, fmt::format("iteration {} goes on", iteration.number));
    const bool is_for_backfill = backfill_ && backfill_->running_iteration == iteration.number;
    open_.insert(is_for_backfill ? open_.begin() : open_.end(), std::move(iteration));
  }
  triggered_ = once && open_.empty();
}

void Planner::record_schedule(WallTime now) {
  const std::optional<SavedSchedule> saved = schedule_in(history_);
  if (saved && saved->next && *saved->next <= now && *saved->next != timetable_.next()) {
    log_(Level::warn,
         fmt::format(
             "the firing of {} was still due, and does not run, since the schedule has changed",
             config::format_time(*saved->next)));
  }
  if (history_.schedule() != timetable_.to_save()) history_.save_schedule(timetable_.to_save());
}

void Planner::blame(const std::string& task, const std::string& crash, WallTime now) {
  for (std::size_t step = 0; step < plan_.steps.size() && !open_.empty(); ++step) {
    if (plan_.steps[step].task.id.text != task || run_of(step).progress != Progress::running)
      continue;
    settle(step, {Result::Kind::failed, crash}, now);
  }
}

void Planner::rerun(std::int64_t iteration) {
  // Two requests at once must not repeat the tasks that the first has just had succeed.
  if (std::ranges::count(open_, iteration, &Iteration::number) == 0) reruns_.insert(iteration);
}

void Planner::reread_backfill() {
  const bool was_under_way = backfill_ && backfill_->left() > 0;
  if (!once_) backfill_ = history_.last_backfill();
  if (!was_under_way || !backfill_ || backfill_->left() > 0) return;
  pacing_.reset_overtaking();
  const std::uint64_t failed = backfill_->count(FiringStatus::failed);
  log_(failed == 0 ? Level::info : Level::error,
       fmt::format("backfill {} has ended: {} firings succeeded, {} failed, {} were skipped and {} "
                   "were cancelled",
                   backfill_->id, backfill_->count(FiringStatus::succeeded), failed,
                   backfill_->count(FiringStatus::skipped),
                   backfill_->count(FiringStatus::cancelled)));
}

bool Planner::is_backfill_due(WallTime now) const {
  return backfill_ && backfill_->next && !pacing_.must_wait(now, next_firing());
}

std::string Planner::backfill_waits_for(WallTime now) const {
  if (runs_backfill()) {
    for (const auto& [id, run] : open_.front().tasks) {
      if (run.progress == Progress::waiting && run.reason == not_ready)
        return fmt::format("task \"{}\" is not ready", id);
    }
    return {};
  }
  if (!backfill_ || !backfill_->next) return {};
  if (!open_.empty()) return fmt::format("iteration {} goes first", open_.front().number);
  if (is_backfill_due(now)) return {};
  return fmt::format("its next run would not end before the regular firing at {}",
                     config::format_time(next_firing()));
}

bool Planner::is_due(WallTime now) const {
  if (runs_backfill()) return now >= next_firing();
  return open_.empty() && (is_regular_due(now) || is_backfill_due(now));
}

void Planner::fire(WallTime now, const Choose& choose) {
  if (runs_backfill()) return begin_firing(now, choose);
  is_rerun_ = !reruns_.empty();
  if (is_rerun_) return begin_rerun(now);
  if (!backfill_ || !backfill_->next) return begin_firing(now, choose);
  if (is_regular_due(now) && !pacing_.is_starved()) {
    if (now >= next_firing()) pacing_.note_overtaking();
    return begin_firing(now, choose);
  }
  pacing_.reset_overtaking();
  begin_backfill_run(*backfill_, *backfill_->next, now, choose);
  reread_backfill();
}

std::int64_t Planner::next_number() {
  const std::vector<Iteration> highest = history_.iterations(INT64_MAX, 1);
  return highest.empty() ? 1 : highest[0].number + 1;
}

void Planner::begin_firing(WallTime now, const Choose& choose) {
  const bool by_schedule = now >= next_firing();
  const bool only_polling = !std::exchange(triggered_, false) && !by_schedule;
  const WallTime scheduled = by_schedule ? timetable_.take(now) : now;
  if (next_poll_ != WallTime::max()) next_poll_ = now + poll_period;

  std::int64_t number = next_number();
  try {
    if (choose) number = choose(std::nullopt);
  } catch (const std::runtime_error& error) {
    const std::string reason = fmt::format("current_iteration failed: {}", error.what());
    if (std::exchange(failure_, reason) != reason || !only_polling) log_(Level::error, reason);
    return;
  }
  const std::optional<Iteration> known = history_.find(number);
  if (only_polling && known) return;
  failure_.clear();
  if (known && known->progress == Progress::succeeded && !by_schedule)
    log_(Level::info, fmt::format("iteration {} has succeeded already", number));
  std::vector<Iteration> due = history_.regular_before(number, plan_.pipeline.lookback);
  std::ranges::reverse(due);
  due.push_back(known.value_or(Iteration{.number = number, .scheduled = scheduled}));
  for (Iteration& iteration : due) {
    const bool is_open = std::ranges::count(open_, iteration.number, &Iteration::number) > 0;
    if (iteration.progress != Progress::succeeded && !is_open)
      reopen(std::move(iteration), false, now);
  }
  if (by_schedule) history_.save_schedule(timetable_.to_save());
  history_.prune(plan_.pipeline.history);
}

void Planner::begin_rerun(WallTime now) {
  const std::int64_t number = reruns_.extract(reruns_.begin()).value();
  std::optional<Iteration> found = history_.find(number);
  if (!found)
    return log_(Level::warn, fmt::format("iteration {} is not on record any more", number));
  const bool repeats_all = found->progress == Progress::succeeded;
  reopen(std::move(*found), repeats_all, now);
}

/// The one that is on record for the firing, or else a new one.
Iteration Planner::iteration_for(WallTime firing, const Choose& choose) {
  if (std::optional<Iteration> known = history_.find_scheduled(firing)) return std::move(*known);
  const std::int64_t number = choose ? choose(firing) : next_number();
  return history_.find(number).value_or(
      Iteration{.number = number, .scheduled = firing, .is_backfilled = true});
}

void Planner::begin_backfill_run(const Backfill& backfill, WallTime firing, WallTime now,
                                 const Choose& choose) {
  const std::string subject =
      fmt::format("backfill {}: the firing of {}", backfill.id, config::format_time(firing));
  Iteration iteration;
  try {
    iteration = iteration_for(firing, choose);
  } catch (const std::runtime_error& error) {
    log_(Level::error, fmt::format("{} has no iteration number: {}", subject, error.what()));
    // The class's own words are not stored, since they may hold a secret.
    return history_.end_firing(
        backfill.id,
        {.time = firing,
         .status = FiringStatus::failed,
         .reason =
             "it is not on record, and the class's iteration_at gave no number; see the log"});
  }
  // The schedule may have made the firing up since, or a class has given it another's iteration.
  const bool has_just_run = std::ranges::all_of(
      iteration.tasks, [&](const auto& task) { return task.second.started >= backfill.requested; });
  if (iteration.progress == Progress::succeeded && (backfill.skips_succeeded || has_just_run))
    return history_.end_firing(backfill.id, {firing, FiringStatus::skipped, iteration.number});
  const std::vector<std::string> tasks = reset(iteration, true, now);
  if (!history_.begin_firing(backfill.id, firing, iteration, tasks)) return;
  log_(Level::info, fmt::format("{} runs as iteration {}", subject, iteration.number));
  open_.push_back(std::move(iteration));
}

std::vector<std::string> Planner::reset(Iteration& iteration, bool repeats_all, WallTime now) {
  std::vector<std::string> tasks;
  for (const config::Plan::Step& step : plan_.steps) {
    TaskRun& run = iteration.tasks[step.task.id.text];
    if (!repeats_all && lets_successors_run(run, step.task)) continue;
    run = {.attempts = run.attempts};
    tasks.push_back(step.task.id.text);
  }
  iteration.progress = Progress::running;
  iteration.started = now;
  iteration.ended = {};
  return tasks;
}

void Planner::reopen(Iteration iteration, bool repeats_all, WallTime now) {
  log_(Level::info, fmt::format("iteration {} {}", iteration.number,
                                iteration.tasks.empty() ? "begins" : "is tried again"));
  const std::vector<std::string> tasks = reset(iteration, repeats_all, now);
  history_.save(open_.emplace_back(std::move(iteration)), tasks, {});
}

std::vector<Start> Planner::advance(WallTime now) {
  std::vector<Start> starts;
  while (!open_.empty()) {
    for (std::size_t step = 0; step < plan_.steps.size(); ++step) consider(step, now, starts);
    if (!close_if_over(now)) break;
  }
  if (!unsaved_.empty()) history_.save(open_.front(), std::exchange(unsaved_, {}), {});
  return starts;
}

void Planner::consider(std::size_t step, WallTime now, std::vector<Start>& starts) {
  const config::Task& task = plan_.steps[step].task;
  TaskRun& run = run_of(step);
  if (is_over(run) || under_way_.contains(step)) return;
  bool may_run = true;
  for (const std::size_t before : plan_.steps[step].after) {
    if (lets_successors_run(run_of(before), plan_.steps[before].task)) continue;
    may_run = false;
    if (is_over(run_of(before))) return change(step, Progress::skipped, now);
  }
  if (!may_run) return;
  if (run.progress == Progress::waiting && run.reason == not_ready) {
    if (std::string reason = why_not_to_wait(task, run, now); !reason.empty())
      return change(step, Progress::failed, now, std::move(reason));
  }
  if (not_before_.contains(step) && now < not_before_.at(step)) return;
  not_before_.erase(step);
  if (task.exec == config::Exec::fork || task.exec == config::Exec::join) {
    run.started = now;
    return change(step, Progress::succeeded, now);
  }
  if (under_way_.size() == plan_.pipeline.threads) return;
  under_way_.insert(step);
  if (run.reason != not_ready) run.started = now;
  change(step, Progress::running, now);
  starts.push_back(
      {step, open_.front().number, ++run.attempts, open_.front().scheduled, inputs_for(step)});
}

std::string Planner::why_not_to_wait(const config::Task& task, const TaskRun& run,
                                     WallTime now) const {
  if (open_.size() > 1 || now >= (once_ ? once_until_ : next_firing()))
    return "still not ready when the next iteration was due";
  if (task.timeout.count() > 0 && now >= run.started + task.timeout)
    return "still not ready at its timeout";
  if (!backfill_ || !runs_backfill()) return {};
  if (backfill_->count(FiringStatus::cancelled) > 0)
    return "still not ready when the backfill was cancelled";
  return task.timeout.count() > 0
             ? ""
             : "not ready, and a backfill waits only for a task with a timeout";
}

/// Where two tasks set one key, the later in the pipeline's order wins.
std::string Planner::inputs_for(std::size_t step) {
  std::vector<bool> is_ancestor(step + 1);
  is_ancestor[step] = true;
  for (std::size_t i = step + 1; i-- > 0;) {
    if (!is_ancestor[i]) continue;
    for (const std::size_t before : plan_.steps[i].after) is_ancestor[before] = true;
  }
  nlohmann::json inputs = nlohmann::json::object();
  for (std::size_t i = 0; i < step; ++i) {
    if (is_ancestor[i]) inputs.update(nlohmann::json::parse(run_of(i).outputs));
  }
  return inputs.dump();
}

void Planner::settle(std::size_t step, const Result& result, WallTime now) {
  const config::Task& task = plan_.steps[step].task;
  TaskRun& run = run_of(step);
  under_way_.erase(step);
  if (result.kind == Result::Kind::succeeded) {
    run.outputs = result.text;
    change(step, Progress::succeeded, now);
  } else if (result.kind == Result::Kind::failed && ++run.failures > task.retries) {
    change(step, Progress::failed, now, result.text);
  } else {
    not_before_[step] = now + task.retry_delay;
    change(step, Progress::waiting, now,
           result.kind == Result::Kind::failed ? result.text : std::string(not_ready));
  }
  history_.save(open_.front(), std::exchange(unsaved_, {}), {});
}

void Planner::change(std::size_t step, Progress progress, WallTime now, std::string reason) {
  TaskRun& run = run_of(step);
  const config::Task& task = plan_.steps[step].task;
  run.progress = progress;
  run.reason = std::move(reason);
  run.ended = is_over(run) ? now : WallTime();
  unsaved_.push_back(task.id.text);
  if (is_over(run)) not_before_.erase(step);

  const std::string subject = fmt::format("iteration {}: {}", open_.front().number, task.label());
  if (progress == Progress::failed) {
    log_(task.critical ? Level::error : Level::warn, subject + " failed: " + run.reason);
  } else if (progress == Progress::waiting && run.reason != not_ready) {
    log_(Level::warn, subject + " failed, and will be tried again: " + run.reason);
  } else if (progress == Progress::waiting && run.attempts == 1) {
    log_(Level::info, subject + " is not ready yet");
  } else if (progress == Progress::succeeded && run.attempts > 0) {
    log_(Level::info, subject + " succeeded");
  }
}

bool Planner::close_if_over(WallTime now) {
  Iteration& iteration = open_.front();
  std::string failure;
  for (std::size_t step = 0; step < plan_.steps.size(); ++step) {
    const TaskRun& run = run_of(step);
    const config::Task& task = plan_.steps[step].task;
    if (!is_over(run)) return false;
    if (failure.empty() && !lets_successors_run(run, task)) {
      failure =
          fmt::format("iteration {} failed in {}: {}", iteration.number, task.label(), run.reason);
    }
  }
  for (auto& [id, run] : iteration.tasks) {
    if (is_over(run)) continue;
    run.progress = Progress::skipped;
    run.reason = "it is not in the pipeline any more";
    unsaved_.push_back(id);
  }
  iteration.progress = failure.empty() ? Progress::succeeded : Progress::failed;
  iteration.ended = now;
  history_.save(iteration, std::exchange(unsaved_, {}), failure);
  log_(failure.empty() ? Level::info : Level::error,
       fmt::format("iteration {} {}", iteration.number, to_string(iteration.progress)));
  if (!failure.empty()) failure_ = failure;
  const bool was_for_backfill = runs_backfill();
  pacing_.note_end(iteration, was_for_backfill);
  const bool is_out_of_turn = is_rerun_ || was_for_backfill;
  const bool is_newest = !iteration.is_backfilled && (!last_ || iteration.number >= last_->number);
  if (!is_out_of_turn || is_newest) last_ = std::move(iteration);
  open_.pop_front();
  if (was_for_backfill) reread_backfill();
  return true;
}

WallTime Planner::next_wake(WallTime now) const {
  if (open_.empty()) return is_due(now) ? WallTime() : std::min(next_firing(), next_poll_);
  WallTime wake = runs_backfill() ? next_firing() : WallTime::max();
  for (const auto& [step, time] : not_before_) wake = std::min(wake, time);
  return wake;
}

const Iteration* Planner::latest() const {
  if (!open_.empty()) return &open_.front();
  return last_ ? &*last_ : nullptr;
}

}  // namespace bulkhead::scheduler
