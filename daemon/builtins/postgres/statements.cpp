#include "statements.hpp"

#include <unordered_set>

#include "../rows.hpp"

namespace bulkhead::builtins::postgres {
namespace {

/// The protocol allows 65,535, and a table has at most 1,600 columns.
constexpr std::size_t parameters_per_insert = 4000;

template <class Format>
std::string comma_separated(const Fields& names, Format format) {
  std::string list;
  for (const std::string& name : names) list.append(list.empty() ? "" : ", ").append(format(name));
  return list;
}

}  // namespace

Statements::Statements(const Target& target, const TableSchema& table, const Fields& fields)
    : fields_(fields) {
  Fields updated;
  for (const std::string& field : fields) {
    if (std::ranges::count(target.key, field) > 0) {
      key_.push_back(types_.size());
    } else {
      updated.push_back(field);
    }
    types_.push_back(table.type_of(field));
  }
  const std::string into = target.quoted() + " (" + comma_separated(fields, quote_name) + ')';
  copy_ = "COPY " + into + " FROM STDIN";
  // With an alias, the table may be named "excluded".
  before_values_ = "INSERT INTO " + target.quoted() + " AS target (" +
                   comma_separated(fields, quote_name) + ") OVERRIDING SYSTEM VALUE VALUES ";
  const auto assignment = [](const std::string& name) {
    return quote_name(name) + " = excluded." + quote_name(name);
  };
  after_values_ =
      " ON CONFLICT (" + comma_separated(target.key, quote_name) + ") DO " +
      (updated.empty() ? "NOTHING" : "UPDATE SET " + comma_separated(updated, assignment));
}

void Statements::try_out(Connection& connection) const {
  if (key_.empty()) {
    connection.copy(copy_, [](std::string&) { return false; });
    return;
  }
  const std::string row = comma_separated(fields_, [](const std::string&) { return "DEFAULT"; });
  connection.run("EXPLAIN " + before_values_ + '(' + row + ')' + after_values_);
}

template <class Take>
bool Statements::convert(SinkBatch& batch, std::size_t row, std::string& buffer, Take take) const {
  const bh_value* values = batch[row].raw().values;
  for (std::size_t i = 0; i < types_.size(); ++i) {
    try {
      const bh_value& value = values[i];
      const bool is_plain = value.type < BH_STRING && types_[i].kind != ColumnKind::bytes;
      take(value.type == BH_NULL ? std::nullopt : std::optional(text_for(types_[i], value, buffer)),
           is_plain);
    } catch (const UnfitValue& error) {
      batch.refuse(row, "column " + fields_[i] + ": " + error.what());
      return false;
    }
  }
  return true;
}

void Statements::write(Connection& connection, SinkBatch& batch, Rows rows) const {
  if (key_.empty()) {
    append(connection, batch, rows);
  } else {
    upsert(connection, batch, rows);
  }
}

void Statements::append(Connection& connection, SinkBatch& batch, Rows rows) const {
  std::string buffer;
  auto next = rows.begin();
  connection.copy(copy_, [&](std::string& data) {
    const std::size_t start = data.size();
    const auto take = [&](std::optional<std::string_view> text, bool is_plain) {
      if (text && !is_plain) {
        append_escaped(data, *text);
      } else {
        data += text.value_or("\\N");
      }
      data += '\t';
    };
    if (convert(batch, *next, buffer, take)) {
      data.back() = '\n';
    } else {
      data.resize(start);
    }
    return ++next != rows.end();
  });
}

/// One statement cannot change a row twice, so only the last row of each key is sent.
void Statements::upsert(Connection& connection, SinkBatch& batch, Rows rows) const {
  std::string buffer;
  std::vector<Texts> latest;
  std::unordered_set<std::string> seen;
  for (std::size_t left = rows.size(); left > 0; --left) {
    Texts texts;
    if (!convert(batch, rows[left - 1], buffer, [&](auto text, bool) { texts.emplace_back(text); }))
      continue;
    std::string key;
    bool has_null = false;
    for (const std::size_t field : key_) {
      has_null = has_null || !texts[field];
      key.append(texts[field].value_or("")).push_back('\0');
    }
    // No two NULLs conflict.
    if (has_null || seen.insert(std::move(key)).second) latest.push_back(std::move(texts));
  }
  std::ranges::reverse(latest);
  const std::size_t most = parameters_per_insert / types_.size();
  for (std::size_t at = 0; at < latest.size(); at += most)
    insert(connection, std::span(latest).subspan(at, std::min(most, latest.size() - at)));
}

void Statements::insert(Connection& connection, std::span<const Texts> rows) const {
  std::string sql = before_values_;
  std::vector<const char*> values;
  for (const Texts& row : rows) {
    sql += values.empty() ? "(" : ",(";
    for (const std::optional<std::string>& text : row) {
      values.push_back(text ? text->c_str() : nullptr);
      sql.append("$").append(std::to_string(values.size())).append(",");
    }
    sql.back() = ')';
  }
  connection.query(sql + after_values_, values);
}

}  // namespace bulkhead::builtins::postgres
