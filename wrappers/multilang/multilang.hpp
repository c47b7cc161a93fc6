// Spouts and bolts that are child processes, and speak Storm's multilang protocol. Their calls
// block, so each task needs a thread to itself.
#pragma once

#include <nlohmann/json.hpp>

#include "isolation/posix/child.hpp"
#include "wrappers/host/component.hpp"

namespace bulkhead::multilang {

struct Setup {  // NOLINT(bugprone-exception-escape): json's destructor allocates
  posix::Launch launch;
  nlohmann::json handshake;           ///< without pidDir
  std::filesystem::path pid_prefix;   ///< for a scratch folder
  std::chrono::milliseconds timeout;  ///< of silence
  std::chrono::milliseconds tick;
  std::chrono::milliseconds longest_hold;  ///< of a tuple that a bolt has read and never answers
  std::uint64_t longest_message;
  std::uint32_t restart_limit;
  host::Environment* environment;
  std::uint32_t task_index;
  std::uint32_t task_count;
};

std::unique_ptr<host::Spout> make_spout(Setup setup, const host::Services& services);
std::unique_ptr<host::Bolt> make_bolt(Setup setup, const host::Services& services);

}  // namespace bulkhead::multilang
