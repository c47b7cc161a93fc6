#include "commit_table.hpp"

namespace bulkhead::builtins::postgres {

CommitTable::CommitTable(const std::string& schema, const std::string& name)
    : quoted_(quote_name(schema) + '.' + quote_name(name)),
      lock_("INSERT INTO " + quoted_ +
            " (lineage, sink, marker, committed_at) VALUES ($1, $2, '', now()) ON CONFLICT "
            "(lineage) DO UPDATE SET committed_at = excluded.committed_at RETURNING marker") {}

void CommitTable::prepare(Connection& connection) const {
  if (connection.query("SELECT pg_catalog.to_regclass($1) IS NULL", {quoted_.c_str()}).flag(0, 0)) {
    // IF NOT EXISTS alone fails when two tasks create it at once.
    connection.query("SELECT pg_catalog.pg_advisory_xact_lock(pg_catalog.hashtext($1))",
                     {quoted_.c_str()});
    connection.run("CREATE TABLE IF NOT EXISTS " + quoted_ +
                   " (lineage text PRIMARY KEY, sink text NOT NULL, marker text NOT NULL, "
                   "committed_at timestamptz NOT NULL)");
  }
  connection.query("EXPLAIN " + lock_, {"", ""});
}

std::string CommitTable::lock(Connection& connection, const std::string& lineage,
                              const std::string& sink) const {
  return connection.query(lock_, {lineage.c_str(), sink.c_str()}).text(0, 0);
}

void CommitTable::store(Connection& connection, const std::string& lineage,
                        const std::string& marker) const {
  connection.query("UPDATE " + quoted_ + " SET marker = $2 WHERE lineage = $1",
                   {lineage.c_str(), marker.c_str()});
}

}  // namespace bulkhead::builtins::postgres
