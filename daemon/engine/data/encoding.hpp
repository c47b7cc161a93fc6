// The bytes of numbers, texts and values in a checkpoint. This is a stored format.
//
// A number takes seven bits a byte, the lowest first, with the top bit set on all but the last. A
// text is its length and its bytes. A value is its type's number, and then: nothing for null; a
// number for a bool; a zigzag number for an integer; eight bytes for a double; a text for a string
// or bytes; the count and the items for a list or map.
#pragma once

#include <forward_list>
#include <string>
#include <vector>

#include "daemon/engine/data/values.hpp"

namespace bulkhead::engine {

void put_number(std::string& out, std::uint64_t number);
void put_text(std::string& out, std::string_view text);
void put_value(std::string& out, const bh_value& value);

/// Throws for bytes that end early or make no sense. Results point into the bytes.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  [[nodiscard]] std::string_view rest() const { return rest_; }
  void reset(std::string_view bytes) { rest_ = bytes; }
  std::uint64_t number();
  std::string_view text();
  /// Valid until `forget_values`.
  bh_value value(int depth = 0);
  void forget_values() { items_.clear(); }

 private:
  std::string_view take(std::size_t size);

  std::string_view rest_;
  std::forward_list<std::vector<bh_value>> items_;
};

}  // namespace bulkhead::engine
