#pragma once

#include "config/graph.hpp"

namespace bulkhead::bundle {

/// The classes of one library, as reconciliation takes them.
std::vector<config::ClassInfo> classes_of(const std::filesystem::path& library,
                                          std::string_view linker_namespace);
std::vector<config::ClassInfo> builtin_classes(const std::vector<std::filesystem::path>& libraries);

}  // namespace bulkhead::bundle
