#include "daemon/engine/state/state_store.hpp"

#include <fmt/core.h>

#include "daemon/engine/control/outcome.hpp"
#include "wrappers/host/component.hpp"

namespace bulkhead::engine {
namespace {

std::string describe_state(std::uint64_t scope, std::string_view type) {
  constexpr std::array scopes{"task state", "keyed state", "a table", "a keyed map", "timers"};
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
  const TableSpec spec{scope, ledger.key, key_shape_, ledger, &added.descriptor};
  if (scope == sorted_scope) {
    added.table = backend_.create_sorted_table(spec);
  } else if (scope == timer_scope) {
    added.table = backend_.create_timer_table(spec);
  } else {
    added.table = backend_.create_table(spec);
  }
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
  if (spec.scope < BH_TASK_STATE || spec.scope > BH_TABLE_STATE)
    throw std::runtime_error(fmt::format("state \"{}\" has no known scope", host::view(spec.name)));
  return static_cast<StateTable&>(*open_named(spec).table);
}

host::State& StateStore::open_union(const bh_state_spec& spec) {
  host::State& state = open(spec);
  open_named(spec).descriptor.flags |= StateDescriptor::is_union;
  return state;
}

SortedTable& StateStore::open_sorted(bh_state_spec spec) {
  spec.scope = sorted_scope;
  return static_cast<SortedTable&>(*open_named(spec).table);
}

TimerTable& StateStore::open_timers(std::string_view name, std::string_view type) {
  const bh_state_spec spec{
      .scope = timer_scope, .name = host::text(name), .type = host::text(type)};
  return static_cast<TimerTable&>(*open_named(spec).table);
}

StateStore::Named& StateStore::open_named(const bh_state_spec& spec) {
  const std::string name(host::view(spec.name));
  const std::string_view type = host::view(spec.type);
  if (is_keyed_scope(spec.scope) && key_shape_ == nullptr) {
    throw std::runtime_error(fmt::format(
        "keyed state \"{}\" needs every input grouped by FIELDS, each by as many fields, or every "
        "input by GLOBAL",
        name));
  }
  if (const auto found = states_.find(name); found != states_.end()) {
    const StateDescriptor& known = found->second.descriptor;
    const std::string was = describe_state(known.scope, known.type);
    if (known.scope != spec.scope || known.type != type) {
      if (found->second.opened) {
        throw std::runtime_error(fmt::format("state \"{}\" is already open as {}", name, was));
      }
      drop(name, fmt::format("it was {}, and is now {}", was, describe_state(spec.scope, type)));
    } else if (((known.flags ^ spec.flags) & BH_STATE_BY_EVENT_TIME) != 0) {
      if (found->second.opened)
        throw std::runtime_error(
            fmt::format("state \"{}\" is already open with another clock", name));
      drop(name, "its time to live used another clock");
    }
  }
  Named& state = states_.contains(name) ? states_.at(name) : create(name, spec.scope, type);
  if (!std::exchange(state.opened, true)) {
    std::uint64_t known_flags = BH_STATE_DISPOSABLE | BH_STATE_BY_EVENT_TIME;
    if (spec.scope == BH_TABLE_STATE) known_flags |= BH_STATE_NUMBERED;
    state.descriptor.flags =
        (spec.flags & known_flags) | (started_ ? StateDescriptor::opened_late : 0);
  }
  state.table->set_time_to_live({std::min<std::uint64_t>(spec.time_to_live, BH_TIME_LIMIT),
                                 (spec.flags & BH_STATE_BY_EVENT_TIME) != 0});
  return state;
}

StoredTable& StateStore::adopt(const StateDescriptor& saved) {
  // A state that was dropped while it was empty may have come back as another.
  const auto found = states_.find(saved.name);
  const bool is_known = found != states_.end() && found->second.descriptor.type == saved.type &&
                        found->second.descriptor.scope == saved.scope;
  Named& state = is_known ? found->second : create(saved.name, saved.scope, saved.type);
  state.descriptor.flags = saved.flags & ~StateDescriptor::on_disk;
  state.table->set_time_to_live({0, (saved.flags & BH_STATE_BY_EVENT_TIME) != 0});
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

bool StateStore::expires_by_event_time() const {
  return std::ranges::any_of(states_, [](const auto& entry) {
    return entry.second.opened && (entry.second.descriptor.flags & BH_STATE_BY_EVENT_TIME) != 0;
  });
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
    if (snapshots.back().snapshot->is_on_disk())
      snapshots.back().descriptor.flags |= StateDescriptor::on_disk;
  }
  return snapshots;
}

}  // namespace bulkhead::engine
