// Saved hosts and credentials, for `--target`.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace bulkhead::config {

/// How a client reaches one daemon. What is empty is not set.
struct Contact {
  std::string host;
  std::string token_file;
  std::string ca_file;
  std::string cert;
  std::string key;
};

/// Relative paths start from the file. Throws Faults.
std::vector<Contact> read_target(const std::filesystem::path& file, const std::string& name);

}  // namespace bulkhead::config
