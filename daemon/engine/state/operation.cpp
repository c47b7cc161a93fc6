#include "daemon/engine/state/operation.hpp"

namespace bulkhead::engine {

void put_operation(std::string& out, Values key, const bh_value& value, std::uint64_t expires) {
  put_number(out, expires + 1);
  put_number(out, key.size());
  for (const bh_value& part : key) put_value(out, part);
  put_value(out, value);
}

std::uint64_t expiry_of(std::string_view operation) { return Decoder(operation).number() - 1; }

const Operation& OperationReader::read() {
  const auto read_since = [this](std::string_view start) {
    return start.substr(0, start.size() - in_.rest().size());
  };
  in_.forget_values();
  const std::string_view start = in_.rest();
  const std::uint64_t kind = in_.number();
  operation_.is_erasure = kind == 0;
  operation_.expires = kind == 0 ? 0 : kind - 1;
  const std::string_view key_start = in_.rest();
  operation_.key.clear();
  for (std::uint64_t count = in_.number(); count > 0; --count)
    operation_.key.push_back(in_.value());
  operation_.key_bytes = read_since(key_start);
  operation_.value = kind == 0 ? bh_value{} : in_.value();
  operation_.bytes = read_since(start);
  return operation_;
}

}  // namespace bulkhead::engine
