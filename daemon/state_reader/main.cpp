// bulkhead-state: reads saved state for a daemon or a client, and prints one JSON object.
//
//   bulkhead-state ROCKSDB_LIBRARY export FOLDER FILE ORIGIN
//   bulkhead-state ROCKSDB_LIBRARY query FOLDER_OR_FILE COMPONENT [KEY]
#include <iostream>
#include <nlohmann/json.hpp>

#include "config/node_json.hpp"
#include "config/problem.hpp"
#include "daemon/state_reader/query.hpp"
#include "daemon/storage/savepoint_file.hpp"

namespace bulkhead::state_reader {
namespace {

void write_savepoint(const SavedState& saved, const std::string& file, const std::string& origin) {
  storage::SavepointWriter writer(file, origin);
  std::string header;
  engine::put_header(header, saved.header());
  // A restore has to learn of the states that are empty, too.
  std::string frame = header;
  for (const SavedState::State& state : saved.states()) {
    engine::put_descriptor(frame, state.descriptor);
    engine::put_text(frame, {});
  }
  writer.add(frame);
  saved.read({}, [&](const engine::StateDescriptor& state, std::string_view operations) {
    if (operations.empty()) return;
    frame = header;
    engine::put_descriptor(frame, state);
    engine::put_text(frame, operations);
    writer.add(frame);
  });
  writer.finish();
}

nlohmann::json answer(const std::vector<std::string>& arguments) {
  if (arguments.size() < 4) throw std::runtime_error("this program is started by `bulkhead`");
  const SavedState saved(arguments[2], arguments[0]);
  if (arguments[1] == "export") {
    write_savepoint(saved, arguments[3], arguments.at(4));
    return nlohmann::json::object();
  }
  if (arguments.size() > 4) return read_key(saved, arguments[3], arguments[4]);
  return list_states(saved, arguments[3]);
}

nlohmann::json answer_or_error(const std::vector<std::string>& arguments) {
  try {
    return answer(arguments);
  } catch (const config::ProblemError& refusal) {
    return {{"error", refusal.what()}, {"code", refusal.problem().code}, {"isRefusal", true}};
  } catch (const std::exception& error) {
    return {{"error", error.what()}, {"isRefusal", false}};
  }
}

}  // namespace
}  // namespace bulkhead::state_reader

int main(int argc, char** argv) {
  try {
    const auto answer = bulkhead::state_reader::answer_or_error({argv + 1, argv + argc});
    std::cout << bulkhead::config::dump_json(answer) << '\n';
    return answer.contains("error") ? 1 : 0;
  } catch (const std::exception&) {
    return 1;
  }
}
