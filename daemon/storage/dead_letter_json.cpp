#include "daemon/storage/dead_letter_json.hpp"

#include "config/cron.hpp"
#include "daemon/engine/data/position.hpp"
#include "daemon/engine/data/stored_tuple.hpp"
#include "wrappers/host/json_values.hpp"

namespace bulkhead::storage {

nlohmann::json describe(const engine::DeadLetter& letter, const config::Masks& masks) {
  using nlohmann::json;
  const config::WallTime time{std::chrono::milliseconds(letter.time)};
  json shown{{"time", config::format_time(time)},
             {"component", letter.component},
             {"task", letter.task},
             {"position", nullptr},
             {"stream", nullptr},
             {"fields", nullptr},
             {"values", nullptr},
             {"failedIn", letter.failed_in.empty() ? json() : json(letter.failed_in)},
             {"error", letter.error}};
  if (letter.tuple.empty()) return shown;
  engine::Decoder in(letter.tuple);
  const engine::StoredTuple tuple = engine::StoredTuple::decode(in);
  json values = json::array();
  for (const bh_value& value : tuple.values()) values.push_back(host::value_to_json(value));
  engine::Sources sources;
  shown["position"] = sources.position(letter.source, letter.offset).text();
  shown["stream"] = tuple.stream;
  shown["fields"] = tuple.fields;
  shown["values"] = config::conceal_within(values, masks);
  return shown;
}

}  // namespace bulkhead::storage
