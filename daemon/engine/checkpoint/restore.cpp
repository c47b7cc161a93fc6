#include "daemon/engine/checkpoint/restore.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "daemon/engine/control/outcome.hpp"

namespace bulkhead::engine {
namespace {

using Tasks = std::vector<StateStore*>;

/// Why the tasks cannot take the state over, or empty.
std::string incompatibility(const StateDescriptor& saved, const Tasks* tasks) {
  if (tasks == nullptr) return "there is no such component any more";
  if (is_keyed_scope(saved.scope)) {
    if (tasks->front()->key_shape() == nullptr && saved.key.empty())
      return "it belongs to a GLOBAL grouping, and the component now has no key";
    const std::string& key = tasks->front()->key_fields();
    if (key == saved.key) return {};
    return fmt::format("it is keyed by [{}], and the component now by [{}]", saved.key, key);
  }
  const bool keeps_its_task =
      (saved.flags & BH_STATE_DISPOSABLE) != 0 && saved.task < tasks->size();
  const bool is_union = (saved.flags & StateDescriptor::is_union) != 0;
  if (saved.parallelism == tasks->size() || keeps_its_task || is_union) return {};
  return fmt::format("it belongs to {} tasks and cannot be shared out among {}, as keyed state can",
                     saved.parallelism, tasks->size());
}

/// The index of the task that the grouping sends a saved key to. A subkey has no say in that.
std::size_t owner_of(Values key, std::span<const std::size_t> positions, const Tasks& tasks) {
  const std::size_t fields = tasks.front()->key_shape()->field_count;
  if (key.size() < fields) throw std::runtime_error("a saved key has the wrong size");
  return fields == 0 ? 0 : task_for(hash_key(key.data(), positions.first(fields)), tasks.size());
}

void apply_operations(const StateDescriptor& saved, std::string_view operations,
                      const Tasks& tasks) {
  const bool is_rescaled = saved.parallelism != tasks.size();
  const bool moves = is_rescaled && is_keyed_scope(saved.scope);
  const bool goes_to_all = is_rescaled && (saved.flags & StateDescriptor::is_union) != 0;
  std::vector<StoredTable*> tables;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (!moves && !goes_to_all && i != saved.task) continue;
    tables.push_back(&tasks[i]->adopt(saved));
    tables.back()->reserve(saved.size * saved.parallelism / tasks.size());
  }
  std::vector<bh_value> key;
  std::vector<std::size_t> positions;
  for (Decoder in(operations); !in.at_end(); in.forget_values()) {
    const std::uint64_t operation = in.number();
    key.clear();
    for (std::uint64_t count = in.number(); count > 0; --count) key.push_back(in.value());
    positions.resize(key.size());
    std::iota(positions.begin(), positions.end(), 0);
    const std::uint64_t hash = hash_key(key.data(), positions);
    const bh_value value = operation != 0 ? in.value() : bh_value{};
    std::span<StoredTable*> owners = tables;
    if (moves) owners = owners.subspan(owner_of(key, positions, tasks), 1);
    for (StoredTable* table : owners)
      table->restore(key, hash, operation != 0 ? &value : nullptr, operation - 1);
  }
}

}  // namespace

Restored restore(CheckpointStore& store, const StatesByComponent& components,
                 const RestoreOptions& options, bool is_exactly_once) {
  Restored restored{.reshaped = options.fresh};
  if (options.fresh) return restored;
  std::set<std::string> saved_components;
  // Only the last checkpoint tells whether there is anything to lose.
  std::vector<std::pair<StateDescriptor, std::string>> losses;
  std::vector<StateDescriptor> orphans;
  store.read([&](std::string_view checkpoint) {
    Decoder in(checkpoint);
    restored.header = read_header(in);
    if (!in.at_end()) {
      losses.clear();
      orphans.clear();
    }
    while (!in.at_end()) {
      const StateDescriptor saved = read_descriptor(in);
      const std::string_view operations = in.text();
      saved_components.insert(saved.component);
      const auto found = components.find(saved.component);
      const Tasks* tasks = found != components.end() ? &found->second : nullptr;
      const bool is_dropped = std::ranges::count(options.drop_state, saved.component) > 0;
      const std::string why = incompatibility(saved, tasks);
      restored.reshaped |= is_dropped || !why.empty() || saved.parallelism != tasks->size();
      if (is_dropped) continue;
      if (why.empty()) {
        apply_operations(saved, operations, *tasks);
      } else if (saved.is_precious() && !options.drop_incompatible) {
        losses.emplace_back(saved, why);
      } else if (tasks != nullptr && saved.task >= tasks->size() && saved.size > 0) {
        orphans.push_back(saved);
      }
    }
  });
  store.confirm_newest(restored.header.id);
  // Whatever followed a stop or a finish has had effects too.
  if (store.has_lost_any()) restored.header.ending = BH_INTERRUPTED;
  // What a sink finds after its position may be another run's, and is not for it to take back.
  if (store.is_superseded() && restored.header.id > 0) {
    for (const std::string& id : store.restored_sinks())
      restored.endings[id] = restored.header.ending;
    restored.header.ending = BH_STOPPED;
  }
  for (const std::string& id : options.drop_state) {
    if (components.contains(id) || saved_components.contains(id)) continue;
    config::Problem unknown{config::codes::no_such_state};
    unknown.text = fmt::format(
        "cannot drop the state of \"{}\": there is no such component, now or in the checkpoint",
        id);
    unknown.facts["component"] = id;
    throw StateRefused(unknown);
  }
  // Only its own task can take back what a sink has written since the checkpoint.
  if (!orphans.empty() && restored.header.ending == BH_INTERRUPTED && !options.drop_incompatible &&
      is_exactly_once) {
    refuse_state(
        orphans[0].component, orphans[0].name,
        fmt::format("after a failure, its {} tasks have to run once more before there can be fewer",
                    orphans[0].parallelism));
  }
  for (const auto& [saved, why] : losses) refuse_state(saved.component, saved.name, why);
  return restored;
}

}  // namespace bulkhead::engine
