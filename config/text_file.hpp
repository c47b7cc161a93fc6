// Reads the text files that users write, such as topologies and secrets.
#pragma once

#include <filesystem>

#include "config/limits.hpp"

namespace bulkhead::config {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// Reads a file, or throws Faults if it cannot be read or is over the limit.
std::string read_text(const std::filesystem::path& file, const Limit& size);

}  // namespace bulkhead::config
