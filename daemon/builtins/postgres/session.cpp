#include "session.hpp"

#include <numeric>

namespace bulkhead::builtins::postgres {
namespace {

// Whatever the account's defaults are: a marker that has been waited for must be visible, a commit
// must be durable, a constraint must fail at its row, and a client that has vanished must not keep
// its locks. All is local to the transaction, which suits a connection pooler.
constexpr const char* begin_transaction = R"(
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT pg_catalog.set_config('synchronous_commit', 'on', true)
  WHERE pg_catalog.current_setting('synchronous_commit') = 'off';
SET CONSTRAINTS ALL IMMEDIATE;
SET LOCAL idle_in_transaction_session_timeout = '60s')";

}  // namespace

Session::Session(const Settings& settings, std::function<bool()> is_cancelled)
    : settings_(settings),
      connection_(settings.parameters, std::move(is_cancelled)),
      table_(connection_, settings.target) {
  check_inputs();
  try_statements();
  if (settings.commit_table) prepare_commit_table(*settings.commit_table);
}

void Session::check_inputs() const {
  for (const InputStream& input : settings_.inputs) {
    const std::string mismatches = table_.mismatches(input.fields);
    if (mismatches.empty()) continue;
    throw SchemaMismatch("the fields from \"" + input.component + "\" do not fit the table " +
                         settings_.target.quoted() + ": " + mismatches);
  }
}

void Session::try_statements() {
  connection_.run(begin_transaction);
  try {
    for (const InputStream& input : settings_.inputs)
      Statements(settings_.target, table_, input.fields).try_out(connection_);
  } catch (const SqlError& error) {
    if (!error.is_about_schema()) throw;
    throw SchemaMismatch("cannot write to the table " + settings_.target.quoted() + ": " +
                         error.what());
  }
  connection_.run("ROLLBACK");
}

void Session::prepare_commit_table(const std::string& name) {
  const CommitTable& commits = commits_.emplace(table_.schema(), name);
  connection_.run(begin_transaction);
  try {
    commits.prepare(connection_);
  } catch (const SqlError& error) {
    if (!error.is_about_schema()) throw;
    throw SchemaMismatch("exactly-once keeps its commit markers in the table " + quote_name(name) +
                         ", which cannot be created or written: " + error.what());
  }
  connection_.run("COMMIT");
}

void Session::write(SinkBatch& batch) {
  const bool upserts = !settings_.target.key.empty();
  connection_.run(begin_transaction);
  is_table_current_ = false;
  std::size_t first = 0;
  if (commits_) {
    const std::string marker = commits_->lock(connection_, batch.lineage(), settings_.sink);
    // The same rows from `finish` may have to win again over what has been upserted since.
    first = batch.resume(upserts && batch.is_final() ? "" : marker);
  }
  std::vector<std::size_t> rows(batch.size() - first);
  std::iota(rows.begin(), rows.end(), first);
  for (auto start = rows.begin(); start != rows.end();) {
    const bh_stream* stream = batch[*start].raw().stream;
    const auto has_same_fields = [&](std::size_t row) { return batch[row].raw().stream == stream; };
    // Only upserts have to keep their order.
    const auto end = upserts ? std::find_if_not(start, rows.end(), has_same_fields)
                             : std::stable_partition(start, rows.end(), has_same_fields);
    write_run(batch, {start, end});
    start = end;
  }
  if (commits_) commits_->store(connection_, batch.lineage(), batch.marker());
  connection_.run("COMMIT");
}

/// The rows have the same fields. The server refuses a statement whole, so the number of rows in
/// one is halved after a refusal and doubled after a success.
void Session::write_run(SinkBatch& batch, Rows rows) {
  const Fields fields = fields_of(batch[rows.front()]);
  // Rows of an earlier version, from its state or its dead letters, may have other fields.
  if (const std::string mismatches = table_.mismatches(fields); !mismatches.empty()) {
    for (const std::size_t row : rows) batch.refuse(row, mismatches);
    return;
  }
  const Statements statements(settings_.target, table_, fields);
  for (std::size_t count = rows.size(); !rows.empty();) {
    count = std::min(count, rows.size());
    const std::optional<std::string> refusal = try_rows(statements, batch, rows.first(count));
    if (refusal && count > 1) {
      count /= 2;
      continue;
    }
    if (refusal) batch.refuse(rows.front(), *refusal);
    rows = rows.subspan(count);
    if (!refusal) count *= 2;
  }
}

std::optional<std::string> Session::try_rows(const Statements& statements, SinkBatch& batch,
                                             Rows rows) {
  connection_.run("SAVEPOINT attempt");
  std::optional<std::string> refusal;
  try {
    statements.write(connection_, batch, rows);
  } catch (const SqlError& error) {
    if (!error.is_about_row()) throw;
    refusal = error.what();
  }
  connection_.run(refusal ? "ROLLBACK TO attempt; RELEASE attempt" : "RELEASE attempt");
  // A table that has been altered may refuse every row, which is an outage.
  if (refusal && !std::exchange(is_table_current_, true) &&
      TableSchema(connection_, settings_.target) != table_)
    throw Error("the table " + settings_.target.quoted() + " has been altered");
  return refusal;
}

}  // namespace bulkhead::builtins::postgres
