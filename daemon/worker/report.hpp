// Converts an engine's counts and outcome into the events that the worker sends to its supervisor.
#pragma once

#include "daemon/changelog/group_member.hpp"
#include "daemon/engine/runtime/engine.hpp"
#include "daemon/protocol/events.hpp"

namespace bulkhead::worker {

/// Without the pipelines.
protocol::event::Counts describe(const config::Graph& graph, const engine::Engine& engine);
protocol::event::Counts describe(const changelog::GroupMember::Report& report);
/// Whether they differ in more than latencies, to which every poll of an idle spout adds.
bool has_news(protocol::event::Counts sent, const protocol::event::Counts& now);
/// A tapped tuple. A large value is replaced by its size.
protocol::event::Tapped describe(const bh_stream& stream, engine::Values values);
protocol::event::Ended describe(const engine::Outcome& outcome);
std::vector<protocol::PoisonRecord> describe(
    const std::vector<engine::PoisonRecord>& poison_records);

}  // namespace bulkhead::worker
