#include "connection.hpp"

#include <poll.h>

#include <algorithm>
#include <sstream>

namespace bulkhead::builtins::postgres {
namespace {

constexpr int cancel_poll_ms = 100;
constexpr std::size_t copy_message_bytes = 64 << 10;

/// libpq's messages have line ends and tabs.
std::string on_one_line(const char* message) {
  std::istringstream words(message);
  std::string line;
  for (std::string word; words >> word;) line.append(line.empty() ? "" : " ").append(word);
  return line;
}

std::string with_tls_advice(const std::string& error) {
  const auto mentions = [&](const char* text) { return error.find(text) != std::string::npos; };
  if (mentions("server does not support SSL"))
    return error + "; on a network that you trust, add sslmode=disable to url";
  if (mentions("certificate verify failed"))
    return error + "; name the file with its CA certificate as sslrootcert in url";
  return error;
}

std::string field_of(const PGresult* result, int field) {
  const char* text = PQresultErrorField(result, field);
  return text != nullptr ? text : "";
}

std::string describe_error(const PGresult* result) {
  std::string text = field_of(result, PG_DIAG_MESSAGE_PRIMARY);
  // Only the context of a COPY names the column, as in: COPY t, line 7, column n: "x"
  const std::string context = field_of(result, PG_DIAG_CONTEXT);
  if (const std::size_t at = context.find(", column ");
      context.starts_with("COPY ") && at != std::string::npos)
    text.insert(0, context.substr(at + 2, context.find(':', at) - at - 2) + ": ");
  if (const std::string detail = field_of(result, PG_DIAG_MESSAGE_DETAIL); !detail.empty())
    text += "; " + detail;
  return text + " (SQLSTATE " + field_of(result, PG_DIAG_SQLSTATE) + ')';
}

}  // namespace

SqlError::SqlError(const PGresult* result) : Error(describe_error(result)) {
  field_of(result, PG_DIAG_SQLSTATE).copy(state_.data(), state_.size());
  const std::string function = field_of(result, PG_DIAG_SOURCE_FUNCTION);
  is_raised_ = function == "exec_stmt_raise";
  // A trigger's own statement is wrong, or the server is out of transaction ids.
  is_for_any_row_ = (is_among({"42601"}) && !field_of(result, PG_DIAG_INTERNAL_QUERY).empty()) ||
                    function.starts_with("GetNew");
}

bool SqlError::is_among(std::initializer_list<std::string_view> prefixes) const {
  const std::string_view state(state_.data(), state_.size());
  return std::ranges::any_of(prefixes, [&](auto prefix) { return state.starts_with(prefix); });
}

bool SqlError::is_about_row() const {
  if (is_for_any_row_) return false;
  // A trigger may also use its code to say that the attempt should be made again.
  if (is_raised_) return !is_among({"08", "40", "53", "55", "57", "58"});
  // Cardinality, data, constraints, a view's check option, a size or a depth, and PL/pgSQL's
  // own errors. Some types, such as tsvector, call bad input a syntax error.
  return is_among({"21", "22", "23", "44", "54", "P0", "42601"});
}

bool SqlError::is_about_schema() const { return is_among({"0A", "3F", "42", "55000"}); }

std::string quote_name(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

Connection::Connection(const Parameters& parameters, std::function<bool()> is_cancelled)
    : is_cancelled_(std::move(is_cancelled)) {
  std::vector<const char*> keywords;
  std::vector<const char*> values;
  for (const auto& [keyword, value] : parameters) {
    keywords.push_back(keyword.c_str());
    values.push_back(value.c_str());
  }
  keywords.push_back(nullptr);
  values.push_back(nullptr);
  // It blocks, since only then does libpq obey connect_timeout and go on to the next host.
  raw_.reset(PQconnectdbParams(keywords.data(), values.data(), /*expand_dbname=*/0));
  if (PQstatus(raw_.get()) != CONNECTION_OK)
    throw Error(with_tls_advice(on_one_line(PQerrorMessage(raw_.get()))));
  PQsetNoticeProcessor(raw_.get(), [](void*, const char*) {}, nullptr);
  check(PQsetnonblocking(raw_.get(), 1) == 0 ? 1 : 0);
}

void Connection::check(int status) const {
  if (status <= 0) throw Error(on_one_line(PQerrorMessage(raw_.get())));
}

void Connection::await_socket(short events) {
  pollfd request{PQsocket(raw_.get()), events, 0};
  check(request.fd + 1);
  while (poll(&request, 1, cancel_poll_ms) <= 0) {
    if (is_cancelled_()) throw Error("the server has not answered");
  }
  if ((request.revents & ~POLLOUT) != 0) check(PQconsumeInput(raw_.get()));
}

void Connection::flush() {
  for (;;) {
    const int status = PQflush(raw_.get());
    if (status == 0) return;
    check(status);
    await_socket(POLLIN | POLLOUT);
  }
}

Result Connection::next_result() {
  flush();
  while (PQisBusy(raw_.get()) != 0) await_socket(POLLIN);
  return Result(PQgetResult(raw_.get()));
}

Result Connection::last_result() {
  Result last;
  for (Result next = next_result(); next.raw() != nullptr; next = next_result()) {
    const ExecStatusType status = PQresultStatus(next.raw());
    if (status == PGRES_COPY_IN) return next;
    // The server closes the session after a fatal error, and libpq's own errors have no severity.
    if (status == PGRES_FATAL_ERROR &&
        field_of(next.raw(), PG_DIAG_SEVERITY_NONLOCALIZED) != "ERROR")
      throw Error(on_one_line(PQresultErrorMessage(next.raw())));
    last = std::move(next);
  }
  if (PQresultStatus(last.raw()) == PGRES_FATAL_ERROR) throw SqlError(last.raw());
  return last;
}

void Connection::run(const std::string& sql) {
  check(PQsendQuery(raw_.get(), sql.c_str()));
  last_result();
}

Result Connection::query(const std::string& sql, std::span<const char* const> values) {
  check(PQsendQueryParams(raw_.get(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                          values.data(), nullptr, nullptr, 0));
  return last_result();
}

void Connection::copy(const std::string& sql, const std::function<bool(std::string&)>& more) {
  run(sql);
  std::string data;
  for (bool has_more = true; has_more; data.clear()) {
    while (has_more && data.size() < copy_message_bytes) has_more = more(data);
    if (data.empty()) break;
    check(PQputCopyData(raw_.get(), data.data(), static_cast<int>(data.size())));
    flush();
  }
  check(PQputCopyEnd(raw_.get(), nullptr));
  last_result();
}

}  // namespace bulkhead::builtins::postgres
