// The firings of a past period, and how a planner runs them beside its schedule.
#include <random>

#include "tests/unit/planner_bench.hpp"

namespace bulkhead::scheduler {
namespace {

std::vector<WallTime> firings_of(const Bench& bench, const std::string& from,
                                 const std::string& to) {
  const config::Period period = config::read_period(bench.pipeline(), from, to);
  return config::firings_in(bench.pipeline(), bench.now, period, 1000);
}

/// Adds it as the daemon does.
void request(Bench& bench, const std::string& from, const std::string& to,
             bool skips_succeeded = false) {
  std::vector<Firing> firings;
  for (const WallTime time : firings_of(bench, from, to)) firings.push_back({time});
  REQUIRE(bench.history.backfills().add(
      {.skips_succeeded = skips_succeeded, .requested = bench.now}, firings));
  bench.planner->reread_backfill();
}

std::uint64_t counted(Bench& bench, FiringStatus status) {
  return bench.history.backfills().latest(1).at(0).count(status);
}

TEST_CASE("a period has each firing once, with both ends, also where the clocks change") {
  const std::string berlin = ", timezone: Europe/Berlin";
  const auto [schedule, from, to, expected] =
      GENERATE_COPY(table<std::string, std::string, std::string, Names>({
          {"cron: '30 2 * * *'" + berlin,
           "2025-03-29",
           "2025-03-31",
           {"03-29T02:30:00+01:00", "03-30T03:00:00+02:00", "03-31T02:30:00+02:00"}},
          {"cron: '0,30 2,3 * * *'" + berlin,
           "2025-03-30",
           "2025-03-30",
           {"03-30T03:00:00+02:00", "03-30T03:30:00+02:00"}},
          {"cron: '30 2 * * *'" + berlin,
           "2025-03-30 02:30",
           "2025-03-30t02:30",
           {"03-30T03:00:00+02:00"}},
          {"cron: '30 2 * * *'" + berlin,
           "2025-10-26",
           "2025-10-27T02:30",
           {"10-26T02:30:00+02:00", "10-27T02:30:00+01:00"}},
          {"cron: '30 * * * *'" + berlin,
           "2025-10-26T02:30",
           "2025-10-26T02:30:00",
           {"10-26T02:30:00+02:00", "10-26T02:30:00+01:00"}},
          {"cron: '@daily'" + berlin,
           "2025-06-01T22:00:00Z",
           "2025-06-03T01:00+03:00",
           {"06-02T00:00:00+02:00", "06-03T00:00:00+02:00"}},
          // Santiago skips midnight itself.
          {"cron: '@daily', timezone: America/Santiago",
           "2025-09-07",
           "2025-09-07",
           {"09-07T01:00:00-03:00"}},
          {"interval: 8h",
           "2025-12-30T08:00:00.001Z",
           "1767139200000",
           {"12-30T16:00:00+00:00", "12-31T00:00:00+00:00"}},
      }));
  CAPTURE(schedule, from, to);
  const Bench bench(schedule, "{id: a}");
  Names local;
  for (const WallTime time : firings_of(bench, from, to))
    local.push_back(config::format_local_time(bench.pipeline(), time).substr(5));
  CHECK(local == expected);
}

TEST_CASE("a period has exactly the firings that the schedule has had") {
  std::mt19937 random(GENERATE(1, 2, 3));
  const auto pick = [&](const Names& choices) { return choices[random() % choices.size()]; };
  for (int round = 0; round < 20; ++round) {
    const std::string text = pick({"0", "15,45", "*/20"}) + ' ' + pick({"*", "0", "1-3", "23"}) +
                             " * * " + pick({"*", "sat,sun"});
    const std::string zone = pick({"Europe/Berlin", "America/Santiago", "America/Havana",
                                   "Australia/Lord_Howe", "Africa/Cairo"});
    CAPTURE(text, zone);
    const config::Cron cron(text, config::find_time_zone(zone).value_or(cctz::utc_time_zone()));
    const WallTime first = at(pick({"2025-03-05 00:00", "2025-09-05 00:00"})) + random() % 99 * 1h;
    const WallTime last = first + 60 * 24h;
    std::vector<WallTime> fired;
    for (WallTime time = cron.next_after(first - 1ms); time <= last; time = cron.next_after(time))
      fired.push_back(time);
    CHECK(cron.between(first, last, 10'000) == fired);
  }
}

TEST_CASE("a period that cannot be read is refused with the end that is wrong") {
  const Bench bench("cron: '@daily'", "{id: a}");
  for (const char* wrong :
       {"", "yesterday", "2025-02-30", "20250301", "202503010000", "2025-03-01T25:00"})
    CHECK_THROWS_WITH(firings_of(bench, "2025-01-01", wrong), has("to: expected a date"));
  CHECK_THROWS_WITH(firings_of(bench, "2025-03-02", "2025-03-01"), has("before it begins"));
}

TEST_CASE("a backfill runs its firings in order, one at a time, and goes on after a restart") {
  Bench bench("cron: '0 2 * * *'", "{id: a, next: b}, {id: b}");
  request(bench, "2025-12-01", "2025-12-03");
  CHECK(bench.after() == Names{"a@1"});
  CHECK(bench.last.scheduled == at("2025-12-01 02:00"));
  bench.end("a");
  CHECK(bench.end("b", Kind::failed, "no") == Names{"a@2"});
  bench.end("a");
  bench.restart();
  CHECK(bench.after() == Names{"b@2"});
  CHECK(bench.last.scheduled == at("2025-12-02 02:00"));
  CHECK(bench.end("b") == Names{"a@3"});
  bench.end("a");
  CHECK(bench.end("b").empty());
  CHECK_THAT(bench.logged, has("backfill 1 has ended: 2 firings succeeded, 1 failed"));
  CHECK_THAT(bench.history.backfills().firings(1, FiringStatus::failed, 9).at(0).reason,
             has("task \"b\": no"));
  CHECK(bench.after(2h) == Names{"a@4"});
  CHECK(bench.last.scheduled == at("2026-01-01 02:00"));
}

TEST_CASE("a firing that is on record runs again in full, or is left out if it has succeeded") {
  Bench bench("cron: '0 2 * * *'", "{id: a, next: b}, {id: b}");
  for (const Kind kind : {Kind::succeeded, Kind::failed}) {
    bench.after(24h);
    bench.end("a");
    bench.end("b", kind);
  }
  const bool skips_succeeded = GENERATE(true, false);
  bench.now += 1s;
  request(bench, "2026-01-01", "2026-01-02", skips_succeeded);
  if (!skips_succeeded) {
    CHECK(bench.after() == Names{"a@1"});
    bench.end("a");
    bench.end("b");
  } else {
    bench.after();
  }
  CHECK((bench.last.iteration == 2 && bench.last.step == 0));
  bench.end("a");
  CHECK(bench.end("b").empty());
  CHECK(counted(bench, FiringStatus::skipped) == (skips_succeeded ? 1 : 0));
  CHECK(bench.planner->latest()->progress == Progress::succeeded);
}

TEST_CASE("a backfill waits for a firing that its next run would delay, and says so") {
  Bench bench("cron: '@hourly'", "{id: a}");
  request(bench, "2025-12-01", "2025-12-01");
  bench.after();
  bench.now += 25min;
  CHECK(bench.end("a") == Names{"a@2"});
  bench.now += 25min;
  CHECK(bench.end("a").empty());
  CHECK_THAT(bench.planner->backfill_waits_for(bench.now), has("firing at 2026-01-01T01:00"));
  CHECK(bench.after(10min) == Names{"a@3"});
  CHECK(bench.last.scheduled == at("2026-01-01 01:00"));
  CHECK(bench.planner->backfill_waits_for(bench.now) == "iteration 3 goes first");
  // Two runs of this length never fit into an hour, so waiting would be for ever.
  bench.now += 40min;
  CHECK(bench.end("a") == Names{"a@4"});
  CHECK(bench.last.scheduled == at("2025-12-01 02:00"));
}

TEST_CASE("each firing that a backfill has delayed gets its run, but a pause is made up once") {
  Bench bench("cron: '@hourly', lookback: 2", "{id: a}");
  request(bench, "2025-12-01", "2025-12-01");
  bench.after();
  CHECK(bench.planner->next_wake(bench.now) == at("2026-01-01 01:00"));
  CHECK(bench.after(1h).empty());
  CHECK(bench.after(1h).empty());
  bench.now += 3h;
  if (GENERATE(true, false)) bench.restart();
  bench.after();
  CHECK(bench.last.iteration == 1);
  for (const char* next :
       {"2026-01-01 01:00", "2026-01-01 02:00", "2026-01-01 05:00", "2025-12-01 01:00"}) {
    CHECK(bench.end("a").size() == 1);
    CHECK(bench.last.scheduled == at(next));
  }
}

TEST_CASE("the time for which a pipeline was down does not hold up its backfill") {
  Bench bench("cron: '0 2 * * *'", "{id: a}");
  request(bench, "2025-12-01", "2025-12-03");
  CHECK(bench.after() == Names{"a@1"});
  bench.now += 90min;
  bench.restart();
  CHECK(bench.after() == Names{"a@1"});
  bench.now += 10min;
  CHECK(bench.end("a") == Names{"a@2"});
  // The next firing is 20 minutes away, and this run leaves too few of them for another.
  bench.now += 11min;
  CHECK(bench.end("a").empty());
}

TEST_CASE("a backfill gets its turns in a schedule that leaves no gaps") {
  Bench bench("interval: 1h", "{id: a}");
  bench.after();
  request(bench, "2025-12-01T00:00", "2025-12-01T01:00");
  for (int i = 0; i < 12; ++i) {
    bench.after(61min);
    bench.end("a");
  }
  CHECK(counted(bench, FiringStatus::succeeded) == 2);
}

TEST_CASE("a firing that the schedule has made up since the request is not run again") {
  Bench bench("cron: '0 2 * * *'", "{id: a}");
  bench.now += 3h;
  request(bench, "2026-01-01", "2026-01-01");
  CHECK(bench.after() == Names{"a@1"});
  CHECK(bench.end("a").empty());
  CHECK(counted(bench, FiringStatus::skipped) == 1);
}

TEST_CASE("a backfill waits for a task that is not ready only until its timeout or a cancel") {
  const bool has_timeout = GENERATE(true, false);
  Bench bench("cron: '0 2 * * *'", has_timeout ? "{id: a, timeout: 1h}" : "{id: a}");
  request(bench, "2025-12-01", "2025-12-02");
  bench.after();
  bench.end("a", Kind::not_ready);
  if (has_timeout) {
    CHECK(bench.planner->backfill_waits_for(bench.now) == "task \"a\" is not ready");
    bench.history.backfills().cancel();
    bench.planner->reread_backfill();
    bench.after();
  }
  CHECK_THAT(bench.recorded(1).tasks["a"].reason, has(has_timeout ? "cancelled" : "a timeout"));
  CHECK(counted(bench, FiringStatus::failed) == 1);
}

TEST_CASE("a cancelled backfill ends with its current run, even if the planner is not told") {
  Bench bench("cron: '0 2 * * *'", "{id: a}");
  request(bench, "2025-12-01", "2025-12-05");
  const bool has_begun = GENERATE(true, false);
  if (has_begun) bench.after();
  CHECK(bench.history.backfills().cancel() == (has_begun ? 4 : 5));
  if (has_begun) {
    CHECK_FALSE(bench.history.backfills().add({}, {{bench.now}}));
    bench.end("a");
  }
  CHECK(bench.after().empty());
  CHECK(bench.history.iterations(INT64_MAX, 9).size() == (has_begun ? 1 : 0));
}

TEST_CASE("the runs of a backfill count neither for lookback nor for history") {
  Bench bench("cron: '0 2 * * *', lookback: 1, history: 2", "{id: a}");
  bench.after(2h);
  bench.end("a", Kind::failed);
  request(bench, "2025-12-01", "2025-12-03");
  bench.after();
  for (int i = 0; i < 3; ++i) bench.end("a", Kind::failed);
  CHECK(bench.planner->latest()->number == 1);
  CHECK(bench.after(24h) == Names{"a@1"});
  CHECK(bench.end("a") == Names{"a@5"});
  bench.end("a");
  CHECK(bench.history.iterations(INT64_MAX, 9).size() == 5);

  for (std::size_t i = 0; i < storage::BackfillTables::kept; ++i) {
    bench.now += 1s;
    request(bench, "2026-01-01", "2026-01-01");
    bench.after();
    bench.end("a");
  }
  CHECK(bench.history.iterations(INT64_MAX, 9).size() == 2);
}

TEST_CASE("a class numbers the firings of a backfill, and an iteration runs once for them all") {
  Bench bench("className: clock, cron: '0 0,12 * * *'", "{id: a}");
  bench.choose = [](std::optional<WallTime> firing) -> std::int64_t {
    if (firing > at("2025-12-03 00:00") - 1ms) throw std::runtime_error("hunter2");
    return firing.value_or(WallTime()).time_since_epoch() / 24h;
  };
  request(bench, "2025-12-01", "2025-12-03T00:00");
  CHECK(bench.after() == Names{"a@20423"});
  bench.end("a");
  CHECK(bench.after() == Names{"a@20424"});
  bench.end("a");
  bench.after();
  CHECK(counted(bench, FiringStatus::skipped) == 2);
  CHECK_THAT(bench.history.backfills().firings(1, FiringStatus::failed, 9).at(0).reason,
             has("iteration_at") && !has("hunter2"));
}

TEST_CASE("the backfill of a pipeline that is removed ends") {
  Bench bench("cron: '0 2 * * *'", "{id: a}");
  request(bench, "2025-12-01", "2025-12-05");
  bench.after();
  bench.history.abandon();
  CHECK(counted(bench, FiringStatus::failed) == 1);
  CHECK(counted(bench, FiringStatus::cancelled) == 4);
}

}  // namespace
}  // namespace bulkhead::scheduler
