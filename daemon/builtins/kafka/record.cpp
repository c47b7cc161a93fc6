#include "record.hpp"

#include <bit>
#include <cstring>

namespace bulkhead::builtins::kafka {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class Number>
void put_number(std::string& out, Number number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void put_text(std::string& out, const Text& text) {
  put_number(out, text ? static_cast<std::int32_t>(text->size()) : -1);
  if (text) out += *text;
}

std::string_view take_bytes(std::string_view& in, std::size_t size) {
  if (size > in.size()) throw Error("a stored record is cut short");
  const std::string_view bytes = in.substr(0, size);
  in.remove_prefix(size);
  return bytes;
}

template <class Number>
Number take_number(std::string_view& in) {
  Number number = 0;
  std::memcpy(&number, take_bytes(in, sizeof number).begin(), sizeof number);
  return number;
}

Text take_text(std::string_view& in) {
  const auto size = take_number<std::int32_t>(in);
  return size < 0 ? Text() : take_bytes(in, size);
}

}  // namespace

void Record::append_to(std::string& out) const {
  const std::size_t start = out.size();
  put_number<std::uint32_t>(out, 0);
  put_number(out, timestamp);
  put_text(out, key);
  put_text(out, value);
  for (const auto& [name, text] : headers) {
    put_text(out, name);
    put_text(out, text);
  }
  const auto size = static_cast<std::uint32_t>(out.size() - start - sizeof(std::uint32_t));
  std::memcpy(&out[start], &size, sizeof size);
}

Record Record::decode(std::string_view encoded) {
  take_number<std::uint32_t>(encoded);
  Record record;
  record.timestamp = take_number<std::int64_t>(encoded);
  record.key = take_text(encoded);
  record.value = take_text(encoded);
  while (!encoded.empty()) {
    const std::string_view name = take_text(encoded).value_or("");
    record.headers.emplace_back(name, take_text(encoded));
  }
  return record;
}

void split_records(std::string_view bytes, std::vector<std::string_view>& records) {
  while (!bytes.empty()) {
    std::string_view header = bytes;
    const auto size = take_number<std::uint32_t>(header);
    records.push_back(take_bytes(bytes, sizeof size + size));
  }
}

}  // namespace bulkhead::builtins::kafka
