#pragma once

#include <filesystem>

#include "config/limits.hpp"
#include "config/node.hpp"

namespace bulkhead::config {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// Parses a file's documents and merges them, with aliases and merge keys expanded. `spent` is what
/// the files read so far count towards the size limit. Throws Faults unless it is valid YAML.
Node parse_yaml(std::string text, const std::string& file_name, const Limits& limits,
                std::uint64_t& spent, Diagnostics& faults);
/// The same for a file by itself, where any fault is thrown.
Node parse_yaml(std::string text, const std::string& file_name, const Limits& limits);

/// Text that parses to the same nodes.
std::string write_yaml(const Node& root);

/// Reads a file, or throws Faults if it cannot be read or is over the limit.
std::string read_text(const std::filesystem::path& file, const Limit& size);

}  // namespace bulkhead::config
