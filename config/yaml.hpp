#pragma once

#include <filesystem>

#include "config/limits.hpp"
#include "config/node.hpp"

namespace bulkhead::config {

/// Parses one document, with aliases and merge keys expanded. Throws Faults.
Node parse_yaml(std::string text, const std::string& file_name, const Limits& limits);

/// Reads a file, or throws Faults if it cannot be read or is over the limit.
std::string read_text(const std::filesystem::path& file, const Limit& size);

}  // namespace bulkhead::config
