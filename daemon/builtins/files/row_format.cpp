#include "row_format.hpp"

#include <bulkhead/inputs.hpp>

#include "../rows.hpp"
#include "csv.hpp"

namespace bulkhead::builtins {
namespace {

std::string csv_header(const std::vector<InputStream>& inputs, Formulas formulas) {
  if (inputs.empty()) return {};
  for (const InputStream& input : inputs) {
    if (input.fields == inputs.front().fields) continue;
    throw Error("a CSV file has one header, but \"" + inputs.front().component + "\" and \"" +
                input.component +
                "\" send different fields; give each a sink, or set header: false");
  }
  std::string header;
  for (const std::string& field : inputs.front().fields) {
    if (!header.empty()) header += ',';
    append_csv_text(header, field, formulas);
  }
  return header + '\n';
}

}  // namespace

RowFormat::RowFormat(const Context& context)
    : is_compressed_(context.config().get_or<std::string>("compress", "none") == "gzip") {
  const Config& config = context.config();
  const auto format = config.get_or<std::string>("format", "tsv");
  is_csv_ = format == "csv";
  if (!is_csv_) {
    append_ = format == "tsv" ? append_tsv : append_json;
    return;
  }
  const bool escapes = config.get_or("escapeFormulas", true);
  append_ = escapes ? append_csv<Formulas::escape> : append_csv<Formulas::keep>;
  if (config.get_or("header", true))
    header_ = csv_header(inputs_of(context), escapes ? Formulas::escape : Formulas::keep);
}

}  // namespace bulkhead::builtins
