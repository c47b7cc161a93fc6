#include "daemon/storage/dead_letter_file.hpp"

#include <fmt/core.h>

#include "isolation/posix/descriptor.hpp"

namespace bulkhead::storage {
namespace {

/// `added_in` and `removed_in` name the checkpoint that a change is staged for. `replay` is 1 once
/// an operator wants it replayed, and 2 once the current run has taken it for that.
const Database::Migrations dead_letter_migrations{
    {"CREATE TABLE letters (id INTEGER PRIMARY KEY AUTOINCREMENT, added_in INTEGER, "
     "removed_in INTEGER, replay INTEGER NOT NULL DEFAULT 0, bytes INTEGER NOT NULL, "
     "component TEXT NOT NULL, task INTEGER NOT NULL, source BLOB NOT NULL, offset TEXT NOT NULL, "
     "failed_in TEXT NOT NULL, error BLOB NOT NULL, time INTEGER NOT NULL, tuple BLOB NOT NULL)",
     "CREATE INDEX added ON letters (added_in, bytes)",
     "CREATE INDEX removed ON letters (removed_in) WHERE removed_in IS NOT NULL",
     "CREATE INDEX replays ON letters (replay)"}};

constexpr std::size_t most_letters_at_once = 1000;
constexpr std::uint64_t most_letter_bytes_at_once = 8 << 20;

}  // namespace

DeadLetterFile::DeadLetterFile(const std::filesystem::path& state_folder, Conceal conceal)
    : path_(file_in(state_folder)),
      conceal_(conceal ? std::move(conceal) : [](std::string text) { return text; }) {}

Database* DeadLetterFile::open(bool may_create) {
  if (database_) return &*database_;
  if (!std::filesystem::exists(path_)) {
    if (!may_create) return nullptr;
    // SQLite would make it readable by all.
    posix::open_file(path_, O_WRONLY | O_CREAT);
  }
  Database opened(path_);
  opened.migrate(dead_letter_migrations);
  return &database_.emplace(std::move(opened));
}

std::uint64_t DeadLetterFile::number(std::string_view sql) {
  Database* database = open();
  return database != nullptr ? std::stoull(database->query(sql).at(0).at(0)) : 0;
}

void DeadLetterFile::commit_up_to(std::uint64_t checkpoint) {
  const std::string id = std::to_string(checkpoint);
  open()->query("UPDATE letters SET added_in = NULL WHERE added_in <= ?", {id});
  open()->query("DELETE FROM letters WHERE removed_in <= ?", {id});
}

void DeadLetterFile::recover(std::uint64_t checkpoint) {
  const std::lock_guard lock(mutex_);
  Database* database = open();
  if (database == nullptr) return;
  database->transaction([&] {
    commit_up_to(checkpoint);
    database->query("DELETE FROM letters WHERE added_in IS NOT NULL");
    database->query("UPDATE letters SET removed_in = NULL, replay = 1 WHERE replay = 2");
  });
}

void DeadLetterFile::stage(std::uint64_t checkpoint, std::span<const engine::DeadLetter> added,
                           std::span<const std::int64_t> removed) {
  using std::to_string;
  const std::lock_guard lock(mutex_);
  Database& database = *open(true);
  const std::string id = to_string(checkpoint);
  database.transaction([&] {
    for (const engine::DeadLetter& letter : added) {
      database.query(
          "INSERT INTO letters (added_in, bytes, component, task, source, offset, failed_in, "
          "error, time, tuple) "
          "VALUES (?, ?, ?, ?, CAST(? AS BLOB), ?, ?, CAST(? AS BLOB), ?, CAST(? AS BLOB))",
          {id, to_string(letter.bytes()), letter.component, to_string(letter.task),
           conceal_(letter.source), to_string(letter.offset), letter.failed_in,
           conceal_(letter.error), to_string(letter.time), letter.tuple});
    }
    for (const std::int64_t letter : removed)
      database.query("UPDATE letters SET removed_in = ? WHERE id = ?", {id, to_string(letter)});
  });
}

void DeadLetterFile::commit(std::uint64_t checkpoint) {
  const std::lock_guard lock(mutex_);
  if (Database* database = open()) database->transaction([&] { commit_up_to(checkpoint); });
}

std::uint64_t DeadLetterFile::bytes() {
  const std::lock_guard lock(mutex_);
  return number("SELECT coalesce(sum(bytes), 0) FROM letters WHERE added_in IS NULL");
}

bool DeadLetterFile::has_replays() {
  const std::lock_guard lock(mutex_);
  return number("SELECT count(*) FROM letters WHERE replay = 1") > 0;
}

std::uint64_t DeadLetterFile::count() {
  const std::lock_guard lock(mutex_);
  return number("SELECT count(*) FROM letters WHERE added_in IS NULL");
}

std::vector<DeadLetterFile::Listed> DeadLetterFile::select(std::string_view condition,
                                                           std::int64_t parameter) {
  Database* database = open();
  if (database == nullptr) return {};
  // The plus keeps SQLite from an index that is not in the order of the ids.
  const std::string rest =
      fmt::format("FROM letters WHERE +added_in IS NULL AND {} ORDER BY id LIMIT ?", condition);
  const std::string value = std::to_string(parameter);
  std::size_t count = 0;
  std::uint64_t bytes = 0;
  for (const Database::Row& row :
       database->query("SELECT bytes " + rest, {value, std::to_string(most_letters_at_once)})) {
    if (bytes >= most_letter_bytes_at_once) break;
    bytes += std::stoull(row[0]);
    ++count;
  }
  std::vector<Listed> letters;
  for (Database::Row& row : database->query(
           "SELECT id, component, task, source, offset, tuple, failed_in, error, time, replay " +
               rest,
           {value, std::to_string(count)})) {
    engine::DeadLetter letter;
    letter.id = std::stoll(row[0]);
    letter.component = row[1];
    letter.task = std::stoul(row[2]);
    letter.source = row[3];
    letter.offset = std::stoull(row[4]);
    letter.tuple = std::move(row[5]);
    letter.failed_in = row[6];
    letter.error = row[7];
    letter.time = std::stoull(row[8]);
    letters.push_back({std::move(letter), row[9] != "0"});
  }
  return letters;
}

std::vector<DeadLetterFile::Listed> DeadLetterFile::list(std::int64_t after) {
  const std::lock_guard lock(mutex_);
  return select("id > ?", after);
}

std::vector<engine::DeadLetter> DeadLetterFile::take_replays() {
  const std::lock_guard lock(mutex_);
  std::vector<engine::DeadLetter> letters;
  Database* database = open();
  if (database == nullptr) return letters;
  database->transaction([&] {
    for (Listed& listed : select("replay = ?", 1)) letters.push_back(std::move(listed.letter));
    if (letters.empty()) return;
    database->query("UPDATE letters SET replay = 2 WHERE replay = 1 AND id <= ?",
                    {std::to_string(letters.back().id)});
  });
  return letters;
}

void DeadLetterFile::cancel_replay(std::int64_t id) {
  const std::lock_guard lock(mutex_);
  if (Database* database = open())
    database->query("UPDATE letters SET replay = 0 WHERE id = ?", {std::to_string(id)});
}

std::uint64_t DeadLetterFile::request_replay() {
  const std::lock_guard lock(mutex_);
  Database* database = open();
  if (database == nullptr) return 0;
  database->query(
      "UPDATE letters SET replay = max(replay, 1) WHERE added_in IS NULL AND length(tuple) > 0");
  return number("SELECT changes()");
}

std::uint64_t DeadLetterFile::clear() {
  const std::lock_guard lock(mutex_);
  Database* database = open();
  if (database == nullptr) return 0;
  database->query("DELETE FROM letters WHERE added_in IS NULL");
  const std::uint64_t cleared = number("SELECT changes()");
  database->query("VACUUM");
  return cleared;
}

}  // namespace bulkhead::storage
