#include "body_format.hpp"

#include "../rows.hpp"

namespace bulkhead::builtins::http {
namespace {

/// The only field, or the field `value`.
std::optional<std::size_t> raw_field_among(const Fields& fields) {
  if (fields.size() == 1) return 0;
  const auto found = std::ranges::find(fields, "value");
  return found != fields.end() ? std::optional(found - fields.begin()) : std::nullopt;
}

void append_raw(std::string& body, const Tuple& row) {
  const std::optional<std::size_t> field = raw_field_among(fields_of(row));
  // Such a row comes from the state or the dead letters of a version with another format.
  if (!field) {
    append_json(body, row);
    return;
  }
  const bh_value& value = row.raw().values[*field];
  if (value.type == BH_STRING || value.type == BH_BYTES) {
    body.append(value.as.data, value.count);
  } else {
    body += json_text(Value(value));
  }
}

}  // namespace

BodyFormat::BodyFormat(const Context& context) {
  const std::map<std::string, Kind> kinds{
      {"json", Kind::json}, {"jsonl", Kind::jsonl}, {"object", Kind::object}, {"raw", Kind::raw}};
  const auto found = kinds.find(context.config().get_or<std::string>("format", "json"));
  if (found == kinds.end()) throw Error("format must be json, jsonl, object or raw");
  kind_ = found->second;
  for (const InputStream& input : inputs_of(context)) {
    if (kind_ != Kind::raw || raw_field_among(input.fields)) continue;
    throw Error("format: raw sends the only field, or the field `value`, and \"" + input.component +
                "\" emits neither");
  }
}

std::string_view BodyFormat::content_type() const {
  if (kind_ == Kind::raw) return "application/octet-stream";
  return kind_ == Kind::jsonl ? "application/x-ndjson" : "application/json";
}

std::string BodyFormat::body(const SinkBatch& batch, std::size_t first, std::size_t count) const {
  std::string body;
  for (std::size_t row = first; row < first + count; ++row) {
    if (kind_ == Kind::json) body += row == first ? '[' : ',';
    (kind_ == Kind::raw ? append_raw : append_json)(body, batch[row]);
    if (kind_ == Kind::jsonl) body += '\n';
  }
  if (kind_ == Kind::json) body += ']';
  return body;
}

}  // namespace bulkhead::builtins::http
