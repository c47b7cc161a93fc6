#include "daemon/engine/checkpoint/state_loader.hpp"

#include "daemon/engine/state/operation.hpp"

namespace bulkhead::engine {
namespace {

/// The index of the task that the grouping sends a saved key to. A subkey has no say in that.
std::size_t owner_of(Values key, std::span<const std::size_t> positions, const TaskStates& tasks) {
  const std::size_t fields = tasks.front()->key_shape()->field_count;
  if (key.size() < fields) throw std::runtime_error("a saved key has the wrong size");
  return fields == 0 ? 0 : task_for(hash_key(key.data(), positions.first(fields)), tasks.size());
}

}  // namespace

void StateLoader::load(const StateDescriptor& saved, std::string_view operations,
                       const TaskStates& tasks) {
  const bool is_rescaled = saved.parallelism != tasks.size();
  const bool moves = is_rescaled && is_keyed_scope(saved.scope);
  const bool goes_to_all = is_rescaled && (saved.flags & StateDescriptor::is_union) != 0;
  const bool is_renumbered = is_rescaled && (saved.flags & BH_STATE_NUMBERED) != 0;
  std::vector<StoredTable*> tables;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (!moves && !goes_to_all && i != saved.task % tasks.size()) continue;
    tables.push_back(&tasks[i]->adopt(saved));
    tables.back()->reserve(saved.size * saved.parallelism / tasks.size());
  }
  std::vector<std::size_t> positions;
  OperationReader reader(operations);
  while (const Operation* operation = reader.next()) {
    const bh_value number =
        operators::integer_value(is_renumbered ? renumber(saved, operation->key) : 0);
    const Values key = is_renumbered ? Values(&number, 1) : Values(operation->key);
    while (positions.size() < key.size()) positions.push_back(positions.size());
    const std::uint64_t hash = hash_key(key.data(), std::span(positions).first(key.size()));
    std::span<StoredTable*> owners = tables;
    if (moves) owners = owners.subspan(owner_of(key, positions, tasks), 1);
    const bh_value* value = operation->is_erasure ? nullptr : &operation->value;
    for (StoredTable* table : owners) table->restore(key, hash, value, operation->expires);
  }
}

std::int64_t StateLoader::renumber(const StateDescriptor& saved, Values key) {
  if (key.size() != 1 || key[0].type != BH_INTEGER)
    throw std::runtime_error("a key of the numbered table \"" + saved.name + "\" is no integer");
  const std::int64_t next = std::ssize(numbers_) + 1;
  return numbers_.try_emplace({saved.component, saved.name, saved.task, key[0].as.integer}, next)
      .first->second;
}

}  // namespace bulkhead::engine
