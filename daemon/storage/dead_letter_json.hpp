// A dead letter as users see it: in `bulkhead dead-letters --json`, and in a dead-letter topic.
#pragma once

#include <nlohmann/json.hpp>

#include "config/secrets.hpp"
#include "daemon/engine/acking/dead_letter_store.hpp"

namespace bulkhead::storage {

/// It has neither `id` nor `replaying`, which only a node's file knows.
nlohmann::json describe(const engine::DeadLetter& letter, const config::Masks& masks);

}  // namespace bulkhead::storage
