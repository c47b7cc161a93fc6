// Disordered events from several files, through kills and rescaling, against a batch computation.
#include <sqlite3.h>

#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

namespace bulkhead::test::event_time_property {
namespace {

constexpr std::int64_t lag = 300;

struct Query {
  std::string id;
  std::string bolt;
  Strings inputs;
  std::string sql;
};

std::vector<Query> queries() {
  const std::string pairs =
      "JOIN events r ON r.side = 'r' AND r.key = l.key AND r.time BETWEEN l.time - 30 AND l.time + "
      "100 WHERE l.side = 'l'";
  return {
      {"tumbling",
       "className: totals, config: {length: 250ms}",
       {"all"},
       "SELECT key, time / 250 * 250 AS start, time / 250 * 250 + 250, count(*), sum(amount) "
       "FROM events GROUP BY key, start"},
      {"hopping",
       "className: totals, config: {length: 1s, every: 100ms}",
       {"all"},
       "WITH RECURSIVE back(n) AS (SELECT 0 UNION SELECT n + 1 FROM back WHERE n < 9) "
       "SELECT key, (time / 100 - n) * 100 AS start, (time / 100 - n) * 100 + 1000, count(*), "
       "sum(amount) FROM events, back GROUP BY key, start"},
      {"sessions",
       "className: totals, config: {gap: 60ms}",
       {"all"},
       "WITH marked AS (SELECT *, coalesce(time - lag(time) OVER (PARTITION BY key ORDER BY time) "
       "> 60, 1) AS is_first FROM events), numbered AS (SELECT *, sum(is_first) OVER (PARTITION BY "
       "key ORDER BY time) AS session FROM marked) "
       "SELECT key, min(time), max(time) + 60, count(*), sum(amount) FROM numbered "
       "GROUP BY key, session"},
      {"cascade",
       "className: totals, config: {length: 1s}",
       {"tumbling"},
       "SELECT key, time / 1000 * 1000 AS start, time / 1000 * 1000 + 1000, "
       "count(DISTINCT time / 250), sum(amount) FROM events GROUP BY key, start"},
      {"timers",
       "className: looking-ahead",
       {"all"},
       "SELECT key, time, (SELECT sum(amount) FROM events later WHERE later.key = first.key AND "
       "later.time BETWEEN first.time AND first.time + 200) FROM events first GROUP BY key, time"},
      {"inner",
       "className: pairs",
       {"left", "right"},
       "SELECT l.key, l.amount, r.amount FROM events l " + pairs},
      {"outer",
       "className: pairs, config: {outer: true}",
       {"left", "right"},
       "SELECT l.key, l.amount, coalesce(r.amount, -1) FROM events l LEFT " + pairs}};
}

class Oracle {
 public:
  Oracle() {
    sqlite3* opened = nullptr;
    sqlite3_open(":memory:", &opened);
    database_.reset(opened);
    rows_of(
        "CREATE TABLE events(time, key, side, amount); CREATE INDEX keyed ON events(key, time)");
  }

  /// Sorted, with tabs between the columns.
  Strings rows_of(const std::string& sql) {
    Strings rows;
    const auto take = [](void* data, int count, char** columns, char** /*names*/) {
      static_cast<Strings*>(data)->push_back(
          fmt::to_string(fmt::join(columns, columns + count, "\t")));
      return 0;
    };
    if (sqlite3_exec(database_.get(), sql.c_str(), take, &rows, nullptr) != SQLITE_OK)
      FAIL(sqlite3_errmsg(database_.get()));
    std::ranges::sort(rows);
    return rows;
  }

 private:
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
};

class Trial {
 public:
  explicit Trial(unsigned seed)
      : random_(seed), readers_(tasks()), clocks_(2 + random_() % 3, 5000) {
    for (std::size_t i = 0; i < clocks_.size(); ++i) folder_.write(fmt::format("in/{}.log", i), "");
    daemon_.submit(write_topology(true));
  }

  /// Each file goes on at a speed of its own, so they drift apart.
  void append(int events) {
    for (std::size_t i = 0; i < clocks_.size(); ++i) {
      std::ofstream file(folder_ / fmt::format("in/{}.log", i), std::ios::app);
      const std::size_t longest_step = 5 + random_() % 30;
      for (int n = 0; n < events; ++n) {
        clocks_[i] += static_cast<std::int64_t>(random_() % longest_step);
        const std::int64_t time = clocks_[i] - static_cast<std::int64_t>(random_() % (lag + 1));
        const std::size_t key = random_() % 12;
        const char side = random_() % 2 == 0 ? 'l' : 'r';
        ++amount_;
        file << time << ' ' << key << ' ' << side << ' ' << amount_ << '\n';
        oracle_.rows_of(
            fmt::format("INSERT INTO events VALUES ({}, {}, '{}', {})", time, key, side, amount_));
      }
    }
  }

  void disturb(int round) {
    std::this_thread::sleep_for(std::chrono::microseconds(random_() % 60'000));
    if (round % 3 == 0) {
      daemon_.submit(write_topology(true), {"--replace"});
    } else if (random_() % 4 == 0) {
      daemon_.restart(SIGKILL);
    } else {
      victim_ = daemon_.status("t")["pid"];
      kill(victim_, SIGKILL);
    }
    daemon_.await(
        "t", [&](const json& now) { return now["state"] == "active" && now["pid"] != victim_; });
  }

  void finish_and_compare() {
    // So it is the watermarks that close windows, and not only the end.
    for (const Query& query : queries())
      REQUIRE(eventually([&] { return !read_file(folder_ / query.id).empty(); }));
    daemon_.submit(write_topology(false), {"--replace"});
    daemon_.await("t", [](const json& now) { return now["state"] == "finished"; });
    CHECK_THAT(daemon_.log("t"), !has("is late"));
    for (const Query& query : queries()) {
      const Strings expected = oracle_.rows_of(query.sql);
      const Strings found = sorted_lines(read_file(folder_ / query.id));
      Strings differences;
      std::ranges::set_symmetric_difference(expected, found, std::back_inserter(differences));
      differences.resize(std::min<std::size_t>(differences.size(), 10));
      CAPTURE(query.id, expected.size(), found.size(), differences);
      CHECK(differences.empty());
    }
  }

 private:
  unsigned tasks() { return 1 + random_() % 3; }

  /// Each time with other numbers of tasks.
  fs::path write_topology(bool follows) {
    std::string bolts;
    std::string streams;
    for (const auto& [id, side] : {std::pair("all", ""), {"left", "l"}, {"right", "r"}}) {
      bolts += fmt::format(
          "- {{id: {}, className: events, parallelism: {}, config: {{side: '{}'}}, "
          "eventTime: {{field: time, lag: {}ms, idle: 1h}}}}\n",
          id, tasks(), side, lag);
      streams += fmt::format("- {{from: in, to: {}}}\n", id);
    }
    for (const Query& query : queries()) {
      bolts += fmt::format(
          "- {{id: {0}, parallelism: {1}, {2}}}\n"
          "- {{id: {0}-out, className: file-sink, config: {{path: '{3}'}}}}\n",
          query.id, tasks(), query.bolt, (folder_ / query.id).string());
      for (const std::string& input : query.inputs)
        streams += fmt::format("- {{from: {}, to: {}, grouping: {{type: FIELDS, args: [key]}}}}\n",
                               input, query.id);
      streams += fmt::format("- {{from: {0}, to: {0}-out}}\n", query.id);
    }
    return folder_.write("topology.yaml",
                         fmt::format(R"(
name: t
guarantee: exactly-once
config: {{topology.checkpoint.interval.secs: 10ms, topology.restart.delay.secs: 1ms, topology.restart.limit: 1000}}
bundle: {{libraries: ['{}']}}
spouts: [{{id: in, className: file-lines, parallelism: {}, config: {{path: '{}/in/*.log', follow: {}}}}}]
bolts:
{}streams:
{})",
                                     plugin("libtimed.so").string(), readers_,
                                     folder_.path().string(), follows, bolts, streams));
  }

  std::mt19937 random_;
  unsigned readers_;
  std::vector<std::int64_t> clocks_;  ///< by file
  std::int64_t amount_ = 0;
  int victim_ = 0;
  Folder folder_;
  Oracle oracle_;
  Daemon daemon_;
};

void compare_with_batch(unsigned seed, int rounds) {
  CAPTURE(seed);
  Trial trial(seed);
  for (int round = 1; round <= rounds; ++round) {
    trial.append(300);
    trial.disturb(round);
  }
  trial.finish_and_compare();
}

TEST_CASE("windows, timers and joins equal a batch computation through kills and rescaling") {
  compare_with_batch(GENERATE(1U, 2U, 3U), 7);
}

TEST_CASE("windows, timers and joins equal a batch computation for many seeds", "[.soak]") {
  compare_with_batch(GENERATE(range(10U, 30U)), 20);
}

}  // namespace
}  // namespace bulkhead::test::event_time_property
