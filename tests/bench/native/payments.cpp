#include <bulkhead/bulkhead.hpp>

/// Splits a line at its tabs, into the fields that the table's columns have.
class Payments : public bulkhead::Bolt {
  void execute(const bulkhead::Tuple& input, bulkhead::Collector& out) override {
    auto rest = input.get<std::string_view>(0);
    const auto text = [&] {
      const std::string_view cell = rest.substr(0, rest.find('\t'));
      rest.remove_prefix(std::min(cell.size() + 1, rest.size()));
      return cell;
    };
    const auto number = [&] {
      const std::string_view cell = text();
      std::int64_t value = 0;
      std::from_chars(cell.data(), cell.data() + cell.size(), value);
      return value;
    };
    const std::int64_t id = number();
    const std::string_view card = text();
    const std::int64_t amount = number();
    out.emit(id, card, amount, text());
  }
};
BULKHEAD_BOLT(Payments, "payments", "id", "card", "amount", "note");
