#include "accumulator.hpp"

#include <cmath>

namespace bulkhead::builtins {
namespace {

/// No count of 64-bit integers that a 64-bit integer can hold adds up to more than this can.
__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

bh_value integer_slot(std::int64_t number) { return {BH_INTEGER, 0, {.integer = number}}; }
bh_value double_slot(double number) { return {BH_DOUBLE, 0, {.real = number}}; }
std::string_view bytes_of(const bh_value& slot) { return {slot.as.data, slot.count}; }
bool is_number(const bh_value& value) {
  return value.type == BH_INTEGER || value.type == BH_DOUBLE;
}

Wide wide_of(const bh_value& sum) {
  if (sum.type == BH_INTEGER) return sum.as.integer;
  UnsignedWide bits = 0;
  for (std::size_t i = sum.count; i > 0; --i)
    bits = bits << 8 | static_cast<unsigned char>(sum.as.data[i - 1]);
  return static_cast<Wide>(bits);
}

/// A long double holds every 64-bit integer.
long double real_of(const bh_value& number) {
  return number.type == BH_DOUBLE ? number.as.real : static_cast<long double>(wide_of(number));
}

bh_value copy_slot(const bh_value& value, std::string& text) {
  if (value.type != BH_STRING && value.type != BH_BYTES) return value;
  text = bytes_of(value);
  return detail::make_text(value.type, text);
}

bh_value sum_of(const bh_value& a, const bh_value& b, std::string& text) {
  if (a.type == BH_DOUBLE || b.type == BH_DOUBLE)
    return double_slot(static_cast<double>(real_of(a)) + static_cast<double>(real_of(b)));
  const Wide sum = wide_of(a) + wide_of(b);
  if (sum >= INT64_MIN && sum <= INT64_MAX) return integer_slot(static_cast<std::int64_t>(sum));
  text.clear();
  for (std::size_t i = 0; i < sizeof sum; ++i)
    text += static_cast<char>(static_cast<UnsignedWide>(sum) >> (8 * i));
  return detail::make_text(BH_BYTES, text);
}

/// A total order, so that a result does not depend on the order of the tuples: bools, numbers with
/// NaN last, strings, bytes. The codes of those types ascend.
bool is_less(const bh_value& a, const bh_value& b) {
  if (a.type == b.type && (a.type == BH_INTEGER || a.type == BH_BOOL))
    return a.as.integer < b.as.integer;
  if (!is_number(a) || !is_number(b))
    return a.type != b.type ? a.type < b.type : bytes_of(a) < bytes_of(b);
  const long double first = real_of(a);
  const long double second = real_of(b);
  if (std::isnan(first) || std::isnan(second)) return !std::isnan(first);
  return first != second ? first < second : a.type < b.type;
}

}  // namespace

AccumulatorBuilder::AccumulatorBuilder(const std::vector<Function>& functions)
    : functions_(functions) {
  for (const Function function : functions) {
    if (function == Function::mean) slot_functions_.push_back(Function::sum);
    slot_functions_.push_back(function == Function::mean ? Function::count : function);
  }
  for (const Function function : slot_functions_)
    empty_.push_back(function == Function::count ? integer_slot(0) : bh_value{});
  single_ = empty_;
  buffers_.fill({empty_, std::vector<std::string>(empty_.size())});
}

Value AccumulatorBuilder::add(const Value& total, std::span<const bh_value> arguments) {
  bh_value* slot = single_.data();
  for (std::size_t i = 0; i < functions_.size(); ++i) {
    if (functions_[i] != Function::count) *slot++ = arguments[i];
    if (functions_[i] == Function::count || functions_[i] == Function::mean)
      *slot++ = integer_slot(arguments[i].type == BH_NULL ? 0 : 1);
  }
  return combine(total.is_null() ? empty_.data() : total.raw().as.items, single_.data());
}

Value AccumulatorBuilder::merge(const Value& earlier, const Value& later) {
  return combine(earlier.raw().as.items, later.raw().as.items);
}

Value AccumulatorBuilder::combine(const bh_value* earlier, const bh_value* later) {
  turn_ = 1 - turn_;
  auto& [slots, texts] = buffers_.at(turn_);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const bh_value& a = earlier[i];
    const bh_value& b = later[i];
    const Function function = slot_functions_[i];
    if (function == Function::count) {
      slots[i] = integer_slot(a.as.integer + b.as.integer);
    } else if (a.type == BH_NULL || b.type == BH_NULL) {
      slots[i] = copy_slot(a.type == BH_NULL ? b : a, texts[i]);
    } else if (function == Function::sum) {
      slots[i] = sum_of(a, b, texts[i]);
    } else {
      slots[i] = copy_slot(is_less(a, b) == (function == Function::min) ? a : b, texts[i]);
    }
  }
  bh_value list = detail::make(BH_LIST, slots.size());
  list.as.items = slots.data();
  return Value(list);
}

void AccumulatorBuilder::append_results(const Value& total, std::vector<bh_value>& row) const {
  const bh_value* slot = total.raw().as.items;
  for (const Function function : functions_) {
    const bh_value& first = *slot++;
    if (function != Function::mean) {
      row.push_back(first);
      continue;
    }
    const bh_value& count = *slot++;
    row.push_back(first.type == BH_NULL ? first
                                        : double_slot(static_cast<double>(real_of(first)) /
                                                      static_cast<double>(count.as.integer)));
  }
}

bool takes(Function function, const bh_value& value) {
  if (function == Function::count || value.type == BH_NULL) return true;
  if (function == Function::sum || function == Function::mean) return is_number(value);
  return value.type != BH_LIST && value.type != BH_MAP;
}

std::string digits_of_sum(const bh_value& sum) {
  const Wide number = wide_of(sum);
  std::string digits;
  for (Wide rest = number < 0 ? -number : number; rest > 0; rest /= 10)
    digits.insert(digits.begin(), static_cast<char>('0' + rest % 10));
  return number < 0 ? '-' + digits : digits;
}

}  // namespace bulkhead::builtins
