#include "rows.hpp"

#include <algorithm>
#include <bit>
#include <bulkhead/json.hpp>
#include <cstring>
#include <nlohmann/json.hpp>

namespace bulkhead::builtins {
namespace {

using Json = nlohmann::ordered_json;

std::string_view text_of(const bh_value& value) { return {value.as.data, value.count}; }

/// For a character, or for each of a block.
template <class Characters>
auto is_special(Characters c) {
  return (c == '\t') | (c == '\n') | (c == '\r') | (c == '\\');
}

bool has_special(std::string_view text) {
  using Block = char __attribute__((vector_size(16)));
  if (text.size() < sizeof(Block))
    return std::ranges::any_of(text, [](char c) { return is_special(c) != 0; });
  decltype(Block{} == 0) found{};
  // The last block overlaps the one before it.
  for (std::size_t at = 0; at < text.size(); at += sizeof(Block)) {
    Block block;
    std::memcpy(&block, text.data() + std::min(at, text.size() - sizeof block), sizeof block);
    found |= is_special(block);
  }
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(found);
  return (halves[0] | halves[1]) != 0;
}

/// Whether any of the word's bytes is special.
bool has_special(std::uint64_t word) {
  using Block = char __attribute__((vector_size(sizeof word)));
  return std::bit_cast<std::uint64_t>(is_special(std::bit_cast<Block>(word))) != 0;
}

}  // namespace

void append_escaped(std::string& row, std::string_view text) {
  // A short text goes as a whole word, since a processor cannot predict a branch on its size.
  if (text.size() - 1 < sizeof(std::uint64_t)) {
    const std::uint64_t word = detail::load_tail(text.data(), text.size());
    if (!has_special(word)) {
      const std::size_t end = row.size() + text.size();
      row.append(reinterpret_cast<const char*>(&word), sizeof word).erase(end);
      return;
    }
  }
  if (!has_special(text)) {
    row += text;
    return;
  }
  for (const char c : text) {
    if (is_special(c) != 0) row += '\\';
    row += c == '\t' ? 't' : c == '\n' ? 'n' : c == '\r' ? 'r' : c;
  }
}

[[gnu::noinline]] std::string json_text(const Value& value) {
  return to_json<Json>(value.raw()).dump();
}

[[gnu::flatten]] void append_tsv(std::string& row, const Tuple& tuple) {
  for (std::size_t i = 0; i < tuple.size(); ++i) {
    const bh_value& value = tuple.raw().values[i];
    if (i > 0) row += '\t';
    if (value.type == BH_STRING || value.type == BH_BYTES) {
      append_escaped(row, text_of(value));
    } else if (value.type == BH_INTEGER) {
      append_number(row, value.as.integer);
    } else if (value.type == BH_DOUBLE) {
      append_number(row, value.as.real);
    } else if (value.type == BH_NULL) {
      row += "\\N";
    } else {
      append_escaped(row, json_text(Value(value)));
    }
  }
}

void append_json(std::string& row, const Tuple& tuple) {
  Json object = Json::object();
  for (std::size_t i = 0; i < tuple.size(); ++i)
    object[tuple.field(i)] = to_json<Json>(tuple.raw().values[i]);
  row += object.dump();
}

}  // namespace bulkhead::builtins
