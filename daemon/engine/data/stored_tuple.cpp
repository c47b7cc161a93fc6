#include "daemon/engine/data/stored_tuple.hpp"

namespace bulkhead::engine {

StoredTuple StoredTuple::of(const bh_stream& stream, Values values, std::uint32_t direct_to) {
  StoredTuple tuple;
  tuple.stream.assign(stream.name.data, stream.name.size);
  tuple.direct_to = direct_to;
  for (const bh_text field : std::span(stream.fields, stream.field_count))
    tuple.fields.emplace_back(field.data, field.size);
  tuple.copy = OwnedValues(values);
  return tuple;
}

StoredTuple StoredTuple::decode(Decoder& in) {
  StoredTuple tuple;
  tuple.stream = in.text();
  tuple.direct_to = in.number();
  std::vector<bh_value> values;
  for (std::uint64_t left = in.number(); left > 0; --left) {
    tuple.fields.emplace_back(in.text());
    values.push_back(in.value());
  }
  tuple.copy = OwnedValues(values);
  return tuple;
}

void StoredTuple::encode(std::string& out) const {
  put_text(out, stream);
  put_number(out, direct_to);
  put_number(out, fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    put_text(out, fields[i]);
    put_value(out, values()[i]);
  }
}

}  // namespace bulkhead::engine
