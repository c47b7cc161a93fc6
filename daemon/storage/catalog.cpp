#include "daemon/storage/catalog.hpp"

namespace bulkhead::storage {
namespace {

constexpr std::string_view versions_kept = "10";

const Database::Migrations catalog_migrations{
    {"CREATE TABLE versions (id INTEGER PRIMARY KEY AUTOINCREMENT, topology TEXT NOT NULL,"
     " digest TEXT NOT NULL, definition TEXT NOT NULL, manifest TEXT NOT NULL,"
     " cause TEXT NOT NULL,"
     " submitted_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')))",
     "CREATE INDEX versions_by_topology ON versions (topology)",
     "CREATE TABLE topologies (name TEXT PRIMARY KEY,"
     " version INTEGER NOT NULL REFERENCES versions (id), status TEXT NOT NULL)"}};

Version version_in(Database::Row& row) {
  return {std::move(row[0]), std::move(row[1]), std::move(row[2]), std::move(row[3])};
}

}  // namespace

Catalog::Catalog(const std::filesystem::path& file) : database_(file) {
  database_.migrate(catalog_migrations);
  database_.check();
}

std::vector<StoredTopology> Catalog::topologies() {
  const std::lock_guard lock(mutex_);
  std::vector<StoredTopology> all;
  for (auto& row : database_.query("SELECT name, digest, definition, manifest, status"
                                   " FROM topologies JOIN versions ON version = id ORDER BY id")) {
    all.push_back({version_in(row), row[4]});
  }
  return all;
}

std::vector<Version> Catalog::versions() {
  const std::lock_guard lock(mutex_);
  std::vector<Version> all;
  for (auto& row :
       database_.query("SELECT topology, digest, definition, manifest FROM versions ORDER BY id")) {
    all.push_back(version_in(row));
  }
  return all;
}

std::vector<Version> Catalog::history(std::string_view topology) {
  const std::lock_guard lock(mutex_);
  std::vector<Version> all;
  for (auto& row :
       database_.query("SELECT topology, digest, definition, manifest, cause, submitted_at"
                       " FROM versions WHERE topology = ? ORDER BY id DESC",
                       {topology})) {
    all.push_back({row[0], row[1], row[2], row[3], row[4], row[5]});
  }
  return all;
}

void Catalog::record(const Version& version, std::string_view status) {
  const std::lock_guard lock(mutex_);
  database_.transaction([&] {
    database_.query(
        "INSERT INTO versions (topology, digest, definition, manifest, cause)"
        " VALUES (?, ?, ?, ?, ?)",
        {version.topology, version.digest, version.definition, version.manifest, version.cause});
    database_.query(
        "INSERT INTO topologies (name, version, status) VALUES (?, last_insert_rowid(), ?)"
        " ON CONFLICT (name) DO UPDATE SET version = excluded.version, status = excluded.status",
        {version.topology, status});
    database_.query(
        "DELETE FROM versions WHERE id IN (SELECT id FROM versions WHERE topology = ?"
        " ORDER BY id DESC LIMIT -1 OFFSET ?)",
        {version.topology, versions_kept});
  });
}

void Catalog::set_status(std::string_view topology, std::string_view status) {
  const std::lock_guard lock(mutex_);
  database_.query("UPDATE topologies SET status = ? WHERE name = ?", {status, topology});
}

void Catalog::remove(std::string_view topology) {
  const std::lock_guard lock(mutex_);
  database_.transaction([&] {
    database_.query("DELETE FROM topologies WHERE name = ?", {topology});
    database_.query("DELETE FROM versions WHERE topology = ?", {topology});
  });
}

}  // namespace bulkhead::storage
