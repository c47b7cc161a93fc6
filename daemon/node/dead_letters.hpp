// A topology's dead letters, as the API shows them.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>

#include "config/secrets.hpp"

namespace bulkhead::node {

/// The next few after that id, oldest first, with the masks applied to their values.
nlohmann::json list_dead_letters(const std::filesystem::path& state_folder, std::int64_t after,
                                 const config::Masks& masks);

}  // namespace bulkhead::node
