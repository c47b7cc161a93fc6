#pragma once

#include "config/limits.hpp"
#include "config/node.hpp"

namespace bulkhead::config {

/// Parses a file's documents and merges them, with aliases and merge keys expanded. `spent` is what
/// the files read so far count towards the size limit. Throws Faults unless it is valid YAML.
Node parse_yaml(std::string text, const std::string& file_name, const Limits& limits,
                std::uint64_t& spent, Diagnostics& faults);
/// The same for a file by itself, where any fault is thrown.
Node parse_yaml(std::string text, const std::string& file_name, const Limits& limits);

/// Text that parses to the same nodes.
std::string write_yaml(const Node& root);

}  // namespace bulkhead::config
