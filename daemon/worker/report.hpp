// What an engine has to tell, as the supervisor is told it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "daemon/engine/runtime/engine.hpp"

namespace bulkhead::worker {

/// The details of a "counts" event.
nlohmann::json describe(const config::Graph& graph, const engine::Engine& engine);
/// A tapped tuple. A large value is replaced by its size.
nlohmann::json describe(const bh_stream& stream, engine::Values values);
/// The details of an "ended" event.
nlohmann::json describe(const engine::Outcome& outcome);
nlohmann::json describe(const std::vector<engine::Setback>& setbacks);

}  // namespace bulkhead::worker
