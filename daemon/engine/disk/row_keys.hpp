// The keys of the disk backend's rows. This is a stored format.
//
// A row's key is its table's id and then values, in bytes that are ordered as operators::compare
// orders the values. No value's bytes are the start of another's. A row's value is the operation
// that would set its entry, as StateSnapshot::Sink describes it.
#pragma once

#include <string>

#include "daemon/engine/data/values.hpp"

namespace bulkhead::engine {

/// It is greater than the bytes of any value.
constexpr char after_all_values = '\xff';

/// Eight bytes, the highest first.
void put_ordered_number(std::string& out, std::uint64_t number);
std::uint64_t read_ordered_number(std::string_view bytes);
/// The value must be well-formed.
void put_ordered_value(std::string& out, const bh_value& value);

/// What the keys of a table's rows start with, if their first values are `key`.
std::string row_prefix(std::uint64_t table, Values key = {});

}  // namespace bulkhead::engine
