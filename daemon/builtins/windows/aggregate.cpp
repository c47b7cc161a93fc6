// The built-in bolt `aggregate`, which computes functions such as count and sum over keyed windows.
#include <bulkhead/bulkhead.hpp>
#include <bulkhead/keyed_window.hpp>

#include "../rows.hpp"
#include "accumulator.hpp"
#include "field_positions.hpp"

namespace bulkhead::builtins {

/// Its accumulator is a view of what the host or the builder holds, so a tuple allocates nothing.
class Aggregate : public KeyedWindowBolt<Value> {
 public:
  KeyedWindows prepare_windows(Context& context) override {
    context_ = &context;
    const Config& config = context.config();
    read_compute(config);
    late_fields_ = FieldPositions(config.get<std::vector<std::string>>("late"));
    using Duration = KeyedWindows::Duration;
    const auto [is_session, length, slide] =
        config.get<std::tuple<bool, std::int64_t, std::int64_t>>("window");
    const KeyedWindows windows = is_session
                                     ? KeyedWindows::session(Duration(length))
                                     : KeyedWindows::hopping(Duration(length), Duration(slide));
    return windows.allowed_lateness(Duration(config.get<std::int64_t>("allowedLateness")));
  }

  void add(Value& total, const Tuple& input) override {
    static constexpr bh_value present{BH_BOOL, 0, {1}};
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const Output& output = outputs_[i];
      arguments_[i] = output.counts_tuples ? present : argument_fields_.get(input, i);
      if (!takes(output.function, arguments_[i])) {
        throw Error(output.text + " cannot take a value of type " +
                    detail::type_name(arguments_[i].type));
      }
    }
    total = builder_->add(total, arguments_);
  }

  void merge(Value& total, const Value& later) override { total = builder_->merge(total, later); }

  void emit_window(const KeyedWindow& window, const Value& total, Collector& out) override {
    const bh_value* key = window.key().raw().values;
    row_.assign(key, key + window.key().size());
    row_.insert(row_.end(), {Value(window.start()).raw(), Value(window.end()).raw()});
    const std::size_t first_result = row_.size();
    builder_->append_results(total, row_);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      bh_value& result = row_[first_result + i];
      if (outputs_[i].function != Function::sum || result.type != BH_BYTES) continue;
      report_overflow(window, outputs_[i], result);
      result = {};
    }
    out.emit_values(row_.data(), row_.size());
  }

 protected:
  [[nodiscard]] std::string accumulator_type() const override {
    std::string type;
    for (const Output& output : outputs_) type += (type.empty() ? "" : ", ") + output.text;
    return '{' + type + '}';
  }

  void emit_late(const Tuple& input, const Emitter& late) override {
    row_.clear();
    for (std::size_t i = 0; i < late_fields_.size(); ++i)
      row_.push_back(late_fields_.get(input, i));
    late.emit_values(row_.data(), row_.size());
  }

 private:
  struct Output {
    Function function;
    bool counts_tuples;
    std::string text;  ///< such as "total: sum(amount)"
  };

  void read_compute(const Config& config) {
    const std::map<std::string, Function> by_name{{"count", Function::count},
                                                  {"sum", Function::sum},
                                                  {"min", Function::min},
                                                  {"max", Function::max},
                                                  {"mean", Function::mean}};
    std::vector<Function> functions;
    std::vector<std::string> fields;
    using Setting = std::tuple<std::string, std::string, std::string>;
    for (const auto& [name, function, field] : config.get<std::vector<Setting>>("compute")) {
      std::string text = name;
      text.append(": ").append(function).append(field.empty() ? "" : '(' + field + ')');
      functions.push_back(by_name.at(function));
      fields.push_back(field);
      outputs_.push_back({functions.back(), field.empty(), std::move(text)});
    }
    builder_ = std::make_unique<AccumulatorBuilder>(functions);
    argument_fields_ = FieldPositions(std::move(fields));
    arguments_.resize(outputs_.size());
  }

  /// Failing would stop the topology for good, since the same window would close after a restart.
  void report_overflow(const KeyedWindow& window, const Output& output, const bh_value& sum) const {
    std::string key;
    append_json(key, window.key());
    context_->give_up(output.text + " for the key " + key + " from " +
                      std::to_string(window.start()) + " to " + std::to_string(window.end()) +
                      ", which is " + digits_of_sum(sum) +
                      " and overflows a 64-bit integer; it is emitted as null");
  }

  Context* context_ = nullptr;
  std::vector<Output> outputs_;
  std::unique_ptr<AccumulatorBuilder> builder_;
  FieldPositions argument_fields_;
  FieldPositions late_fields_;
  std::vector<bh_value> arguments_;
  std::vector<bh_value> row_;
};
// config/aggregate_settings.cpp reads its config, and declares its streams.
BULKHEAD_BOLT(Aggregate, "aggregate");

}  // namespace bulkhead::builtins
