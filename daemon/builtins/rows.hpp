// A tuple as one line of text. No value can break out of its field or its row.
#pragma once

#include <bulkhead/bulkhead.hpp>

namespace bulkhead::builtins {

/// Neither adds the line end.
void append_tsv(std::string& row, const Tuple& tuple);
void append_json(std::string& row, const Tuple& tuple);
std::string json_text(const Value& value);

}  // namespace bulkhead::builtins
