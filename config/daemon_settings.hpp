// The settings of `bulkhead serve`, from its file.
#pragma once

#include <filesystem>

#include "config/limits.hpp"

namespace bulkhead::config {

/// What is empty is not set.
struct DaemonSettings {
  std::string listen;
  bool allow_plaintext = false;
  std::string state_dir;
  std::string token_file;
  std::string repository;
  std::vector<std::string> backups;
  std::vector<std::string> limits;  ///< as NAME=VALUE
};

/// Relative paths start from the file's folder. Throws Faults.
DaemonSettings read_daemon_settings(const std::filesystem::path& file);

}  // namespace bulkhead::config
