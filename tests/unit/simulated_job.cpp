#include "tests/unit/simulated_job.hpp"

namespace bulkhead::test {

using namespace std::chrono_literals;

SimulatedJob::SimulatedJob(config::Guarantee guarantee) {
  options.guarantee = guarantee;
  options.clock = &clock;
  options.store = this;
  options.dead_letters = this;
}

engine::Outcome SimulatedJob::run_to_end() {
  using End = engine::Outcome::End;
  options.run += "again";
  for (engine::Duration delay{};;) {
    ++runs;
    engine::Outcome outcome = run();
    if (steps_left_ <= 0) {
      steps_left_ = INT64_MAX;
      if (after_crash) after_crash();
    } else if (outcome.end == End::outage) {
      delay = engine::doubled(delay, 100ms, 30s);
      clock.sleep_for(delay);
    } else if (outcome.end != End::rewound) {
      return outcome;
    }
    if (clock.elapsed() > 24h) return {End::failed, "it never ends"};
  }
}

engine::Outcome SimulatedJob::run_to_end(const std::function<void()>& script) {
  const engine::Thread scripted(clock, script);
  return run_to_end();
}

bool SimulatedJob::step() {
  const std::int64_t left = --steps_left_;
  if (left == 0) engine()->stop(0ms);
  return left > 0;
}

void SimulatedJob::require_step() {
  if (!step()) throw std::runtime_error("it has crashed");
}

void SimulatedJob::read(const std::function<void(std::string_view)>& take) {
  for (const std::string& checkpoint : saved_) take(checkpoint);
}

void SimulatedJob::begin(bool full) {
  require_step();
  draft_.clear();
  is_draft_full_ = full;
}

void SimulatedJob::append(std::string_view bytes) {
  require_step();
  draft_ += bytes;
}

void SimulatedJob::commit() {
  require_step();
  if (is_draft_full_) saved_.clear();
  saved_.push_back(draft_);
  ++checkpoints;
  require_step();
}

void SimulatedJob::stage(std::uint64_t checkpoint, std::span<const engine::DeadLetter> added,
                         std::span<const std::int64_t> removed) {
  require_step();
  dead_letters_.stage(checkpoint, added, removed);
}

void SimulatedJob::commit(std::uint64_t checkpoint) {
  require_step();
  dead_letters_.commit(checkpoint);
}

Counts SimulatedJob::dead_origins() {
  Counts origins;
  for (auto page = dead_letters_.list(0); !page.empty();
       page = dead_letters_.list(page.back().letter.id)) {
    for (const auto& [letter, is_replaying] : page) {
      engine::Decoder in(letter.tuple);
      ++origins[engine::StoredTuple::decode(in).values()[1].as.integer];
    }
  }
  return origins;
}

std::string SimulatedJob::trouble() {
  const auto running = engine();
  std::string all = running->trouble();
  for (const engine::Statistics& component : running->statistics())
    engine::append_trouble(all, component.trouble);
  return all;
}

Behaviour SimulatedJob::numbers(const std::function<std::int64_t()>& end, std::int64_t tasks,
                                const std::function<bool()>& stays) {
  const auto next_tuple = [=, this](Self& self) {
    const std::int64_t origin = self.count * tasks + self.id.index;
    const bool is_last_chance = !stays || !stays();
    if (origin >= end()) return is_last_chance ? host::Poll::done : host::Poll::idle;
    step();
    self.unacked.insert(self.count);
    self.emit_tracked(self.count++, {origin % 10, origin, 0});
    return host::Poll::more;
  };
  const auto open = [](Self& self) {
    self.spout().declare_rewinding();
    self.spout().enable_retries(0);
    self.count = value_in(self.open(BH_TASK_STATE, "next"));
  };
  const auto snapshot = [](Self& self) {
    store_in(self.open(BH_TASK_STATE, "next"),
             self.unacked.empty() ? self.count : *self.unacked.begin());
  };
  return {.next_tuple = next_tuple,
          .ack = [](Self& self, std::int64_t id) { self.unacked.erase(id); },
          .open = open,
          .snapshot = snapshot};
}

Behaviour SimulatedJob::counter(Counts& result, bool emits,
                                const std::function<void(std::int64_t)>& check) {
  const auto execute = [=, this](Self& self, const bh_tuple& input) {
    step();
    if (check) check(fields_of(input)[1]);
    host::State& counts = self.open(BH_TABLE_STATE, "counts");
    counts.select(input.values[1]);
    store_in(counts, value_in(counts) + 1);
    if (emits) self.emit(fields_of(input));
  };
  const auto finish = [this, &result](Self& self) {
    const std::lock_guard lock(results_mutex_);
    self.open(BH_TABLE_STATE, "counts").for_each([&](const bh_tuple& key, const bh_value& count) {
      result[key.values[0].as.integer] += count.as.integer;
      return true;
    });
  };
  const auto open = [this, &result](Self& self) {
    std::ignore = self.open(BH_TABLE_STATE, "counts");
    const std::lock_guard lock(results_mutex_);
    result.clear();
  };
  return {.execute = execute, .open = open, .finish = finish};
}

Counts each_once(std::int64_t end, const std::set<std::int64_t>& left_out) {
  Counts all;
  for (std::int64_t origin = 0; origin < end; ++origin) {
    if (!left_out.contains(origin)) all.emplace_hint(all.end(), origin, 1);
  }
  return all;
}

Behaviour relay(const std::function<void(std::int64_t)>& check) {
  return {.execute = [check](Self& self, const bh_tuple& input) {
    check(fields_of(input)[1]);
    self.emit(fields_of(input));
  }};
}

}  // namespace bulkhead::test
