// ${SECRET-name}. A definition holds only the names, and the node fills them in at each start.
#pragma once

#include <map>

#include "config/node.hpp"

namespace bulkhead::config {

using Secrets = std::map<std::string, std::string>;

/// Reads each secret that `root` names from its file in `folder`. Throws if one is missing.
Secrets read_secrets(const Node& root, const std::filesystem::path& folder);

/// Turns each secret whose values are given into text.
void reveal(Node& node, const Secrets& secrets);

/// Puts each secret's placeholder where its value, or a line of that, stands in `text`.
std::string conceal(std::string text, const Secrets& secrets);

}  // namespace bulkhead::config
