// ${SECRET-name}. A definition holds only the names, and the node fills them in at each start.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "config/node.hpp"

namespace bulkhead::config {

using Secrets = std::map<std::string, std::string>;
/// Texts to hide, by the label that stands in for each as ${LABEL}.
using Masks = std::map<std::string, std::string>;

/// The setting that carries the masks of what came from the submitter's environment.
constexpr std::string_view conceal_key = "topology.conceal";

/// Reads each secret that `root` names from its file in `folder`. Throws if one is missing.
Secrets read_secrets(const Node& root, const std::filesystem::path& folder);

/// Turns each secret whose values are given into text.
void reveal(Node& node, const Secrets& secrets);

/// Adds those of the secrets to `others`.
Masks masks_of(const Secrets& secrets, Masks others = {});
/// Puts a mask's label where its text, or a line of that, stands in `text`, also with the
/// escapes of JSON. Common words and texts of under four bytes are left alone.
std::string conceal(std::string text, const Masks& masks);
std::string unconceal(std::string text, const Masks& masks);
/// Both do so with each text in the value, keys too.
nlohmann::json conceal_within(const nlohmann::json& value, const Masks& masks);
nlohmann::json unconceal_within(const nlohmann::json& value, const Masks& masks);

}  // namespace bulkhead::config
