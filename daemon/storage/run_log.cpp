#include "daemon/storage/run_log.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace bulkhead::storage {
namespace {

using config::WallTime;
using scheduler::Progress;

// Times are milliseconds since 1970.
const Database::Migrations run_log_migrations{
    {"CREATE TABLE firings (pipeline TEXT PRIMARY KEY, time INTEGER NOT NULL)",
     "CREATE TABLE iterations (pipeline TEXT, number INTEGER, status TEXT NOT NULL,"
     " scheduled INTEGER NOT NULL, started INTEGER NOT NULL, ended INTEGER NOT NULL,"
     " PRIMARY KEY (pipeline, number))",
     "CREATE TABLE tasks (pipeline TEXT, number INTEGER, task TEXT, status TEXT NOT NULL,"
     " attempts INTEGER NOT NULL, failures INTEGER NOT NULL, started INTEGER NOT NULL,"
     " ended INTEGER NOT NULL, reason TEXT NOT NULL, outputs TEXT NOT NULL,"
     " PRIMARY KEY (pipeline, number, task),"
     " FOREIGN KEY (pipeline, number) REFERENCES iterations ON DELETE CASCADE)"}};

std::string stored(WallTime time) { return std::to_string(time.time_since_epoch().count()); }
WallTime time_in(const std::string& text) {
  return WallTime(std::chrono::milliseconds(std::stoll(text)));
}

Progress progress_in(const std::string& text) {
  const auto& names = scheduler::progress_names;
  return static_cast<Progress>(std::ranges::find(names, text) - names.begin());
}

}  // namespace

RunLog::RunLog(const std::filesystem::path& folder, std::string pipeline, Persist persist)
    : database_(folder.empty() ? ":memory:" : file_in(folder)),
      pipeline_(std::move(pipeline)),
      persist_(std::move(persist)) {
  database_.migrate(run_log_migrations);
  database_.query("PRAGMA foreign_keys = ON");
}

void RunLog::persistently(const std::function<void()>& body) {
  for (;;) {
    try {
      body();
      return;
    } catch (const std::runtime_error& error) {
      if (!persist_ || !persist_(error.what())) throw;
    }
  }
}

void RunLog::abandon() {
  database_.transaction([this] {
    database_.query(
        "UPDATE tasks SET status = 'skipped', reason = 'the pipeline was removed'"
        " WHERE pipeline = ? AND status IN ('pending', 'running', 'waiting')",
        {pipeline_});
    database_.query(
        "UPDATE iterations SET status = 'failed' WHERE pipeline = ? AND status = 'running'",
        {pipeline_});
  });
}

std::vector<std::string> RunLog::pipelines() {
  std::vector<std::string> all;
  for (const auto& row : database_.query("SELECT DISTINCT pipeline FROM iterations ORDER BY 1")) {
    all.push_back(row[0]);
  }
  return all;
}

std::vector<RunLog::Iteration> RunLog::select(const std::string& condition) {
  std::vector<Database::Row> rows;
  persistently([&] {
    rows = database_.query(
        "SELECT number, i.status, scheduled, i.started, i.ended, task, t.status, attempts,"
        " failures, t.started, t.ended, reason, outputs"
        " FROM (SELECT * FROM iterations WHERE pipeline = ? AND " +
            condition + ") i JOIN tasks t USING (pipeline, number) ORDER BY number DESC",
        {pipeline_});
  });
  std::vector<Iteration> all;
  for (const Database::Row& row : rows) {
    const std::int64_t number = std::stoll(row[0]);
    if (all.empty() || all.back().number != number) {
      all.push_back(
          {number, progress_in(row[1]), time_in(row[2]), time_in(row[3]), time_in(row[4])});
    }
    all.back().tasks[row[5]] = {progress_in(row[6]),
                                static_cast<std::uint32_t>(std::stoul(row[7])),
                                static_cast<std::uint32_t>(std::stoul(row[8])),
                                time_in(row[9]),
                                time_in(row[10]),
                                row[11],
                                row[12]};
  }
  return all;
}

std::vector<RunLog::Iteration> RunLog::iterations(std::int64_t last, std::size_t count) {
  return select(fmt::format("number <= {} ORDER BY number DESC LIMIT {}", last, count));
}

std::vector<RunLog::Iteration> RunLog::running() {
  std::vector<Iteration> all = select("status = 'running'");
  std::ranges::reverse(all);
  return all;
}

void RunLog::save(const Iteration& iteration, const std::vector<std::string>& tasks) {
  const std::string number = std::to_string(iteration.number);
  const auto write = [&] {
    database_.query(
        "INSERT INTO iterations VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
        " SET status = excluded.status, started = excluded.started, ended = excluded.ended",
        {pipeline_, number, to_string(iteration.progress), stored(iteration.scheduled),
         stored(iteration.started), stored(iteration.ended)});
    for (const std::string& task : tasks) {
      const scheduler::TaskRun& run = iteration.tasks.at(task);
      database_.query("REPLACE INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                      {pipeline_, number, task, to_string(run.progress),
                       std::to_string(run.attempts), std::to_string(run.failures),
                       stored(run.started), stored(run.ended), run.reason, run.outputs});
    }
  };
  persistently([&] { database_.transaction(write); });
}

void RunLog::prune(std::size_t count) {
  persistently([&] {
    database_.query(
        "DELETE FROM iterations WHERE rowid IN (SELECT rowid FROM iterations WHERE pipeline = ?"
        " ORDER BY rowid DESC LIMIT -1 OFFSET ?) AND status != 'running'",
        {pipeline_, std::to_string(count)});
  });
}

std::optional<WallTime> RunLog::last_firing() {
  const auto rows = database_.query("SELECT time FROM firings WHERE pipeline = ?", {pipeline_});
  return rows.empty() ? std::nullopt : std::optional(time_in(rows[0][0]));
}

void RunLog::save_firing(WallTime time) {
  persistently(
      [&] { database_.query("REPLACE INTO firings VALUES (?, ?)", {pipeline_, stored(time)}); });
}

}  // namespace bulkhead::storage
