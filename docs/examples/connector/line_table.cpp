#include <libpq-fe.h>

#include <bulkhead/sink.hpp>

/// Needs the tables lines (line text) and markers (lineage text PRIMARY KEY, marker text).
class LineTable : public bulkhead::CheckpointedSink {
  bulkhead::SinkOptions open(bulkhead::Context& context) override {
    url_ = context.config().get<std::string>("url");
    return {};
  }

  void write(bulkhead::SinkBatch& batch) override {
    // If anything throws, closing the connection rolls the transaction back.
    const Connection connection(PQconnectdb(url_.c_str()), PQfinish);
    query(connection, "BEGIN");
    const std::string stored = query(connection,
                                     "INSERT INTO markers VALUES ($1, '') ON CONFLICT (lineage) "
                                     "DO UPDATE SET lineage = $1 RETURNING marker",
                                     {batch.lineage().c_str()});
    for (std::size_t i = batch.resume(stored); i < batch.size(); ++i) {
      const auto line = batch[i].get<std::string>("line");
      if (std::all_of(line.begin(), line.end(), [](char c) { return c >= ' ' && c <= '~'; })) {
        query(connection, "INSERT INTO lines VALUES ($1)", {line.c_str()});
      } else {
        batch.refuse(i, "it is not printable ASCII");
      }
    }
    query(connection, "UPDATE markers SET marker = $2 WHERE lineage = $1",
          {batch.lineage().c_str(), batch.marker().c_str()});
    query(connection, "COMMIT");
  }

  using Connection = std::unique_ptr<PGconn, decltype(&PQfinish)>;

  /// Returns the first value of the result, if there is one.
  static std::string query(const Connection& connection, const char* sql,
                           std::initializer_list<const char*> values = {}) {
    if (PQstatus(connection.get()) != CONNECTION_OK) throw bulkhead::Error("cannot connect");
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(
        PQexecParams(connection.get(), sql, static_cast<int>(values.size()), nullptr,
                     values.begin(), nullptr, nullptr, 0),
        PQclear);
    if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR)
      throw bulkhead::Error(PQerrorMessage(connection.get()));
    return PQntuples(result.get()) > 0 ? PQgetvalue(result.get(), 0, 0) : "";
  }

  std::string url_;
};
BULKHEAD_BOLT(LineTable, "line-table");
BULKHEAD_CONFIG(LineTable, "url", "string");
