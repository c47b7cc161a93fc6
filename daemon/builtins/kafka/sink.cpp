// The bolt `kafka-sink`.
#include <forward_list>

#include "../rows.hpp"
#include "acking_writer.hpp"
#include "two_phase_output.hpp"

namespace bulkhead::builtins::kafka {

class Sink : public Bolt {
 public:
  void prepare(Context& context) override {
    const Config& config = context.config();
    const bool is_exactly_once = config.get<std::string>("topology.guarantee") == "exactly-once";
    if (is_trial(context)) {
      Producer::settings_for(context, is_exactly_once ? "trial" : "").try_out(RD_KAFKA_PRODUCER);
      return;
    }
    component_ = context.component();
    format_ = config.get<std::string>("format");
    key_field_ = config.get_or<std::string>("keyField", "");
    headers_field_ = config.get_or<std::string>("headersField", "");
    timestamp_field_ = config.get_or<std::string>("timestampField", "");
    if (is_exactly_once) {
      output_ = std::make_unique<TwoPhaseOutput>(context);
    } else {
      output_ = std::make_unique<AckingWriter>(context);
    }
  }

  void execute(const Tuple& input, Collector& out) override {
    json_texts_.clear();
    const bool is_dead_letter = input.source_component() == component_;
    output_->write(is_dead_letter ? record_of_dead_letter(input) : record_of(input), input, out);
  }

  void flush(Collector& /*out*/) override { output_->flush(); }
  void snapshot(std::uint64_t checkpoint) override { output_->snapshot(checkpoint); }
  void committed(std::uint64_t checkpoint) override { output_->committed(checkpoint); }
  void cleanup() override { output_.reset(); }

 private:
  /// It is valid until the next tuple comes.
  Record record_of(const Tuple& input) {
    Record record;
    if (format_ == "raw") {
      record.value = text_of(input.size() == 1 ? input.get(0) : input.get("value"));
    } else {
      row_.clear();
      (format_ == "tsv" ? append_tsv : append_json)(row_, input);
      record.value = row_;
    }
    if (!key_field_.empty()) record.key = text_of(input.get(key_field_));
    if (!timestamp_field_.empty()) read_timestamp(input, timestamp_field_, record);
    if (!headers_field_.empty()) read_headers(input, headers_field_, record);
    return record;
  }

  Record record_of_dead_letter(const Tuple& letter) {
    Record record{text_of(letter.get("key")), text_of(letter.get("value"))};
    read_timestamp(letter, "timestamp", record);
    read_headers(letter, "headers", record);
    return record;
  }

  static void read_timestamp(const Tuple& input, std::string_view field, Record& record) {
    record.timestamp = input.get<std::optional<std::int64_t>>(field).value_or(0);
  }

  void read_headers(const Tuple& input, std::string_view field, Record& record) {
    if (input.get(field).is_null()) return;
    for (const auto& [name, value] : input.get<std::map<std::string_view, Value>>(field))
      record.headers.emplace_back(name, text_of(value));
  }

  Text text_of(const Value& value) {
    switch (value.type()) {
      case Type::null:
        return std::nullopt;
      case Type::string:
        return value.get<std::string_view>();
      case Type::bytes:
        return value.get<Bytes>().data;
      default:
        return json_texts_.emplace_front(json_text(value));
    }
  }

  std::string_view component_;
  std::string format_;
  std::string key_field_;
  std::string headers_field_;
  std::string timestamp_field_;
  std::string row_;
  std::forward_list<std::string> json_texts_;
  std::unique_ptr<Output> output_;
};
BULKHEAD_BOLT(Sink, "kafka-sink");
BULKHEAD_CONFIG(Sink, "brokers", "any");
BULKHEAD_CONFIG(Sink, "topic", "string");
BULKHEAD_CONFIG(Sink, "format", "tsv|jsonl|raw", "tsv");
BULKHEAD_CONFIG(Sink, "keyField", "string?");
BULKHEAD_CONFIG(Sink, "headersField", "string?");
BULKHEAD_CONFIG(Sink, "timestampField", "string?");
BULKHEAD_CONFIG(Sink, "commitTopic", "string", "bulkhead-commits");
BULKHEAD_CONFIG(Sink, "properties", "map?");

}  // namespace bulkhead::builtins::kafka
