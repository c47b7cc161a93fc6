#include "daemon/storage/database.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

namespace bulkhead::storage {

Database::Database(const std::filesystem::path& file)
    : file_(file), connection_(nullptr, sqlite3_close) {
  sqlite3* opened = nullptr;
  const int result = sqlite3_open(file.c_str(), &opened);
  connection_.reset(opened);
  if (result != SQLITE_OK) fail();
  sqlite3_busy_timeout(opened, 2000);
  // EXTRA also syncs the folder once the journal is gone, without which a commit can be undone.
  query("PRAGMA synchronous = EXTRA");
}

std::size_t Database::format() { return std::stoul(query("PRAGMA user_version").at(0).at(0)); }

void Database::migrate(const Migrations& migrations) {
  const std::size_t found = format();
  if (found == migrations.size()) return;
  if (found > migrations.size()) {
    throw std::runtime_error(
        fmt::format("{} has format {}, and this release reads up to {}; upgrade Bulkhead",
                    file_.string(), found, migrations.size()));
  }
  if (found > 0) {
    const std::string copy = fmt::format("{}.format-{}", file_.string(), found);
    std::filesystem::remove(copy);
    query("VACUUM INTO ?", {copy});
  }
  transaction([&] {
    // Read again, since another connection may have got here first.
    for (std::size_t at = format(); at < migrations.size(); ++at) {
      for (const std::string_view statement : migrations[at]) query(statement);
    }
    query(fmt::format("PRAGMA user_version = {}", migrations.size()));
  });
}

void Database::check() {
  const std::string verdict = query("PRAGMA quick_check(1)").at(0).at(0);
  if (verdict != "ok") {
    throw std::runtime_error(fmt::format("database {} is damaged: {}", file_.string(), verdict));
  }
  if (sqlite3_db_readonly(connection_.get(), "main") != 0) {
    throw std::runtime_error(fmt::format("database {} is read-only", file_.string()));
  }
}

void Database::fail() const {
  throw std::runtime_error("database " + file_.string() + ": " + sqlite3_errmsg(connection_.get()));
}

std::vector<Database::Row> Database::query(std::string_view sql,
                                           std::initializer_list<std::string_view> parameters) {
  sqlite3_stmt* raw = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()), &raw,
                         nullptr) != SQLITE_OK)
    fail();
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(raw, sqlite3_finalize);
  for (int i = 1; const std::string_view value : parameters) {
    if (sqlite3_bind_text64(raw, i++, value.data(), value.size(), nullptr, SQLITE_UTF8) !=
        SQLITE_OK)
      fail();
  }
  std::vector<Row> rows;
  int result = SQLITE_OK;
  while ((result = sqlite3_step(raw)) == SQLITE_ROW) {
    Row& row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(raw); ++i) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(raw, i));
      row.emplace_back(text != nullptr ? text : "", sqlite3_column_bytes(raw, i));
    }
  }
  if (result != SQLITE_DONE) fail();
  return rows;
}

void Database::transaction(const std::function<void()>& body) {
  if (sqlite3_get_autocommit(connection_.get()) == 0) {
    body();
    return;
  }
  query("BEGIN IMMEDIATE");
  try {
    body();
    query("COMMIT");
  } catch (const std::exception&) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

}  // namespace bulkhead::storage
