#include "daemon/engine/state/state_store.hpp"

#include <fmt/core.h>

#include "daemon/engine/control/outcome.hpp"
#include "wrappers/host/component.hpp"

namespace bulkhead::engine {
namespace {

std::string describe_state(std::uint64_t scope, std::string_view type) {
  constexpr std::array scopes{"task state", "keyed state", "a table"};
  return fmt::format("{} of type {}", scopes.at(scope - 1), type);
}

}  // namespace

void refuse_state(const std::string& component, const std::string& name, const std::string& why) {
  config::Problem loss{config::codes::incompatible_state};
  loss.text = fmt::format("state \"{}\" of \"{}\" would be lost: {}", name, component, why);
  loss.facts = {{"component", component}, {"state", name}};
  throw StateRefused(loss);
}

StateStore::StateStore(StateBackend& backend, StateDescriptor owner, const bh_stream* key_shape,
                       bool may_drop)
    : backend_(backend), owner_(std::move(owner)), key_shape_(key_shape), may_drop_(may_drop) {
  for (std::size_t i = 0; key_shape != nullptr && i < key_shape->field_count; ++i) {
    owner_.key.append(i == 0 ? "" : ", ").append(host::view(key_shape->fields[i]));
  }
}

StateStore::Named& StateStore::create(const std::string& name, std::uint32_t scope,
                                      std::string_view type) {
  Named& added = states_[name];
  added.descriptor = owner_;
  added.descriptor.name = name;
  added.descriptor.scope = scope;
  added.descriptor.type = type;
  added.table = backend_.create_table({scope, key_, key_shape_, ledger});
  return added;
}

void StateStore::drop(const std::string& name, const std::string& why) {
  Named& state = states_.at(name);
  state.descriptor.size = state.table->size();
  if (state.descriptor.is_precious() && !may_drop_) refuse_state(owner_.component, name, why);
  states_.erase(name);
  has_dropped_ = true;
}

host::State& StateStore::open(const bh_state_spec& spec) {
  const std::string name(host::view(spec.name));
  const std::string_view type = host::view(spec.type);
  if (spec.scope < BH_TASK_STATE || spec.scope > BH_TABLE_STATE) {
    throw std::runtime_error(fmt::format("state \"{}\" has no known scope", name));
  }
  if (spec.scope == BH_KEYED_STATE && key_shape_ == nullptr) {
    throw std::runtime_error(fmt::format(
        "keyed state \"{}\" needs every input grouped by FIELDS, each by as many fields", name));
  }
  if (const auto found = states_.find(name); found != states_.end()) {
    const StateDescriptor& known = found->second.descriptor;
    const std::string was = describe_state(known.scope, known.type);
    if (known.scope != spec.scope || known.type != type) {
      if (found->second.opened) {
        throw std::runtime_error(fmt::format("state \"{}\" is already open as {}", name, was));
      }
      drop(name, fmt::format("it was {}, and is now {}", was, describe_state(spec.scope, type)));
    }
  }
  Named& state = states_.contains(name) ? states_.at(name) : create(name, spec.scope, type);
  if (!std::exchange(state.opened, true)) {
    state.descriptor.flags =
        (spec.flags & BH_STATE_DISPOSABLE) | (started_ ? StateDescriptor::opened_late : 0);
  }
  state.table->set_time_to_live(std::min<std::uint64_t>(spec.time_to_live, 1ULL << 60));
  return *state.table;
}

StateTable& StateStore::adopt(const StateDescriptor& saved) {
  // A state that was dropped while it was empty may have come back as another.
  const auto found = states_.find(saved.name);
  const bool is_known = found != states_.end() && found->second.descriptor.type == saved.type &&
                        found->second.descriptor.scope == saved.scope;
  Named& state = is_known ? found->second : create(saved.name, saved.scope, saved.type);
  state.descriptor.flags = saved.flags;
  return *state.table;
}

bool StateStore::end_start() {
  started_ = true;
  std::vector<std::string> unwanted;
  for (const auto& [name, state] : states_) {
    if (!state.opened && (state.descriptor.flags & StateDescriptor::opened_late) == 0)
      unwanted.push_back(name);
  }
  for (const std::string& name : unwanted) drop(name, "the component does not open it");
  return has_dropped_;
}

bool StateStore::sweep() {
  bool can_expire = false;
  for (auto& [name, state] : states_) can_expire |= state.table->sweep();
  return can_expire;
}

std::vector<NamedSnapshot> StateStore::snapshot(bool full) {
  std::vector<NamedSnapshot> snapshots;
  snapshots.reserve(states_.size());
  for (auto& [name, state] : states_) {
    state.descriptor.size = state.table->size();
    snapshots.push_back({state.descriptor, state.table->snapshot(full)});
  }
  return snapshots;
}

}  // namespace bulkhead::engine
