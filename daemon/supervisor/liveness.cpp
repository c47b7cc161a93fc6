#include "daemon/supervisor/liveness.hpp"

#include <fmt/core.h>

#include <fstream>

namespace bulkhead::supervisor {

bool is_being_examined(pid_t process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("State:\tt") || line == "CoreDumping:\t1") return true;
  }
  return false;
}

}  // namespace bulkhead::supervisor
