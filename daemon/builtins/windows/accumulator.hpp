// The arithmetic of `aggregate`. An accumulator is a list with a slot for each function:
//   count      an integer
//   min, max   the value so far
//   sum        an integer; or a double, once one has been added; or, while an integer sum is past
//              64 bits, its 16 bytes with the least first
//   mean       two slots, those of a sum and of a count
// All but counts are null until there has been a value. Checkpoints hold these lists.
#pragma once

#include <bulkhead/value.hpp>
#include <span>

namespace bulkhead::builtins {

enum class Function : std::uint8_t { count, sum, min, max, mean };

/// Builds one accumulator after another, in memory that it reuses.
class AccumulatorBuilder {
 public:
  explicit AccumulatorBuilder(const std::vector<Function>& functions);

  /// Both results are valid until the next call but one. `total` is null for the first tuple, and
  /// `arguments` has a value for each function, of a type that it `takes`.
  Value add(const Value& total, std::span<const bh_value> arguments);
  Value merge(const Value& earlier, const Value& later);

  /// Appends a result for each function. An integer sum that is past 64 bits is appended as bytes,
  /// which `digits_of_sum` spells.
  void append_results(const Value& total, std::vector<bh_value>& row) const;

 private:
  struct Buffer {
    std::vector<bh_value> slots;
    std::vector<std::string> texts;  ///< what each slot points to, if anything
  };

  Value combine(const bh_value* earlier, const bh_value* later);

  std::vector<Function> functions_;
  std::vector<Function> slot_functions_;  ///< none is `mean`
  std::vector<bh_value> empty_;
  std::vector<bh_value> single_;  ///< the accumulator of one tuple
  std::array<Buffer, 2> buffers_;
  std::size_t turn_ = 0;
};

bool takes(Function function, const bh_value& value);
std::string digits_of_sum(const bh_value& sum);

}  // namespace bulkhead::builtins
