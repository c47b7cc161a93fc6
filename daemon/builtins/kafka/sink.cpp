// The bolt `kafka-sink`.
#include "../rows.hpp"
#include "producer.hpp"

namespace bulkhead::builtins::kafka {

class Sink : public Bolt {
 public:
  void prepare(Context& context) override {
    const Config& config = context.config();
    format_ = config.get<std::string>("format");
    key_field_ = config.get_or<std::string>("keyField", "");
    headers_field_ = config.get_or<std::string>("headersField", "");
    timestamp_field_ = config.get_or<std::string>("timestampField", "");
    producer_ = std::make_unique<Producer>(context);
  }

  void execute(const Tuple& input, Collector& out) override {
    Outgoing record;
    if (format_ == "raw") {
      record.value = bytes_of(input.size() == 1 ? input.get(0) : input.get("value"));
    } else {
      (format_ == "tsv" ? append_tsv : append_json)(record.value.emplace(), input);
    }
    if (!key_field_.empty()) record.key = bytes_of(input.get(key_field_));
    if (!timestamp_field_.empty())
      record.timestamp = input.get<std::optional<std::int64_t>>(timestamp_field_).value_or(0);
    if (!headers_field_.empty() && !input.get(headers_field_).is_null()) {
      for (const auto& [name, value] : input.get<std::map<std::string, Value>>(headers_field_))
        record.headers[name] = bytes_of(value);
    }
    producer_->send(std::move(record), out.hold(input));
  }

  void cleanup() override { producer_.reset(); }

 private:
  static std::optional<std::string> bytes_of(const Value& value) {
    switch (value.type()) {
      case Type::null:
        return std::nullopt;
      case Type::string:
        return value.get<std::string>();
      case Type::bytes:
        return std::string(value.get<Bytes>().data);
      default:
        return json_text(value);
    }
  }

  std::string format_;
  std::string key_field_;
  std::string headers_field_;
  std::string timestamp_field_;
  std::unique_ptr<Producer> producer_;
};
BULKHEAD_BOLT(Sink, "kafka-sink");
BULKHEAD_CONFIG(Sink, "brokers", "any");
BULKHEAD_CONFIG(Sink, "topic", "string");
BULKHEAD_CONFIG(Sink, "format", "tsv|jsonl|raw", "tsv");
BULKHEAD_CONFIG(Sink, "keyField", "string?");
BULKHEAD_CONFIG(Sink, "headersField", "string?");
BULKHEAD_CONFIG(Sink, "timestampField", "string?");
BULKHEAD_CONFIG(Sink, "properties", "map?");

}  // namespace bulkhead::builtins::kafka
