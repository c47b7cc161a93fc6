// How a topology is doing. Its JSON is both an answer of the API and a stored format.
#pragma once

#include <optional>

#include "daemon/supervisor/fault_report.hpp"

namespace bulkhead::supervisor {

enum class State : std::uint8_t { starting, active, inactive, restarting, finished, failed };

/// An operator's, in place of the topology's own.
struct LogLevel {
  std::string level;
  std::string until;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LogLevel, level, until)

struct Status {  // NOLINT(bugprone-exception-escape): json's destructor allocates
  State state = State::starting;
  std::string reason;  ///< why it is restarting or has failed
  int pid = 0;         ///< its worker's, or 0
  std::uint64_t restarts = 0;
  std::uint64_t given_up = 0;
  std::uint64_t failures = 0;  ///< the restarts that were its own fault; not part of the JSON
  std::string started;         ///< when an operator last started it, which names the run
  bool wants_active = true;
  std::vector<protocol::Setback> setbacks;
  std::string trouble;  ///< why it makes no progress
  std::string repeats;  ///< what its last stop has left to be repeated
  nlohmann::json checkpoint;
  bool alone = false;                ///< it shares no worker any more
  std::optional<FaultReport> crash;  ///< the last one
  std::optional<FaultReport> stuck;
  std::optional<LogLevel> log_level;
  double counted_at = 0;  ///< when the counts arrived, in seconds of a steady clock
  nlohmann::json components = nlohmann::json::array();
  nlohmann::json pipelines = nlohmann::json::array();
  nlohmann::json libraries = nlohmann::json::array();  ///< not part of the JSON

  [[nodiscard]] bool is_up() const { return state == State::active || state == State::inactive; }
  [[nodiscard]] bool is_over() const { return state == State::finished || state == State::failed; }
  /// The reason, for someone who cannot see the log.
  [[nodiscard]] std::string explanation() const {
    return reason + (crash ? crash->last_words() : "");
  }
};

/// The time, which differs from that of the last call.
std::string name_of_new_run();
std::string_view to_string(State state);
nlohmann::json encode(const Status& status);
/// Takes what still holds once the worker is gone.
Status decode_status(const nlohmann::json& json);

}  // namespace bulkhead::supervisor
