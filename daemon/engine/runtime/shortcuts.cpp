#include "daemon/engine/runtime/shortcuts.hpp"

#include "daemon/engine/runtime/bolt_task.hpp"
#include "daemon/engine/runtime/spout_task.hpp"
#include "daemon/engine/state/memory_table.hpp"
#include "wrappers/host/abi_layout.hpp"
#include "wrappers/host/call_guards.hpp"

namespace bulkhead::engine {
namespace {

[[gnu::cold, gnu::noinline]] bh_status emit_generally(bh_task* handle, const bh_value* values,
                                                      std::uint32_t count) noexcept {
  return host::host_calls().emit(handle, values, count);
}

[[gnu::noinline]] bh_status emit_generally_with(bh_task* handle, const bh_emit* request) noexcept {
  return host::host_calls().emit_with(handle, request);
}

[[gnu::noinline]] bh_status get_generally(bh_state* handle, bh_value* value) noexcept {
  return host::host_calls().state_get(handle, value);
}

[[gnu::noinline]] bh_status set_generally(bh_state* handle, const bh_value* value) noexcept {
  return host::host_calls().state_set(handle, value);
}

/// Null unless the state is in memory, and this thread may use it.
MemoryTable* table_of(const bh_state* handle) {
  return host::runs_as(handle->task) ? static_cast<MemoryTable*>(handle->shortcut_target) : nullptr;
}

[[gnu::flatten]] bh_status get_state(bh_state* handle, bh_value* value) noexcept {
  MemoryTable* table = table_of(handle);
  if (table == nullptr || !table->has_key()) [[unlikely]]
    return get_generally(handle, value);
  return host::pass_found(table->get_for_key(), value);
}

[[gnu::flatten]] bh_status set_state(bh_state* handle, const bh_value* value) noexcept {
  MemoryTable* table = table_of(handle);
  return table != nullptr && table->set_in_place(*value) ? BH_OK : set_generally(handle, value);
}

const bh_host& calls_for_state() {
  static const bh_host calls = [] {
    bh_host all = host::host_calls();
    all.state_get = get_state;
    all.state_set = set_state;
    return all;
  }();
  return calls;
}

/// `Fields` is 0 for any number.
template <class TaskType, Reach Kind, std::size_t Fields>
class CompiledCalls {
 public:
  static host::CallTable table_for(TaskType& task) {
    static const bh_host calls = [] {
      bh_host all = calls_for_state();
      all.emit = emit;
      if constexpr (std::is_same_v<TaskType, SpoutTask>) all.emit_with = emit_tracked;
      return all;
    }();
    return {&calls, &task};
  }

 private:
  static TaskType& task_of(const bh_task* handle) {
    return *static_cast<TaskType*>(handle->services.table.shortcut_target);
  }

  static bool fits(std::uint32_t count) { return Fields == 0 || count == Fields; }
  /// With a size that the compiler knows, if it can.
  static Values view(const bh_value* values, std::uint32_t count) {
    return {values, Fields != 0 ? Fields : count};
  }

  [[gnu::flatten]] static bh_status emit(bh_task* handle, const bh_value* values,
                                         std::uint32_t count) noexcept {
    if (!host::runs_as(handle) || !fits(count)) [[unlikely]]
      return emit_generally(handle, values, count);
    TaskType& task = task_of(handle);
    Emitter& emitter = task.emitter();
    const Links links = task.links_outside_batch();
    if (Kind == Reach::several && Fields == 1 && emitter.send_short_key(*values, links))
      return BH_OK;
    const auto shortcut = emitter.find_shortcut<Kind, Fields>(view(values, count), links.size());
    if (!shortcut.is_found) [[unlikely]]
      return emit_generally(handle, values, count);
    emitter.send<Kind>(shortcut, view(values, count), links);
    return BH_OK;
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): after tracks_plainly, track cannot throw
  [[gnu::flatten]] static bh_status emit_tracked(bh_task* handle, const bh_emit* request) noexcept {
    if (!host::runs_as(handle) || request->size < host::first_emit_size ||
        request->flags != BH_EMIT_TRACKED || request->stream != 0 || request->anchor_count != 0 ||
        !fits(request->value_count))
      return emit_generally_with(handle, request);
    SpoutTask& task = task_of(handle);
    Emitter& emitter = task.emitter();
    const Values values = view(request->values, request->value_count);
    const auto shortcut = emitter.find_shortcut<Kind, Fields>(values, 1);
    if (!shortcut.is_found || !task.acker().tracks_plainly(shortcut.size))
      return emit_generally_with(handle, request);
    task.acker().track(request->id, task.position_in(*request), {0, values, shortcut.size},
                       [&](Links links) { emitter.send<Kind>(shortcut, values, links); });
    return BH_OK;
  }
};

template <Reach Kind, class TaskType>
host::CallTable choose_by_fields(TaskType& task) {
  switch (task.emitter().outputs()[0].stream->field_count) {
    case 1:
      return CompiledCalls<TaskType, Kind, 1>::table_for(task);
    case 2:
      return CompiledCalls<TaskType, Kind, 2>::table_for(task);
    case 3:
      return CompiledCalls<TaskType, Kind, 3>::table_for(task);
    default:
      return CompiledCalls<TaskType, Kind, 0>::table_for(task);
  }
}

template <class TaskType>
host::CallTable choose_by_reach(TaskType& task) {
  const std::optional<Reach> reach = task.emitter().enable_shortcut();
  if (reach == Reach::one_call) return choose_by_fields<Reach::one_call>(task);
  if (reach == Reach::one_channel) return choose_by_fields<Reach::one_channel>(task);
  if (reach == Reach::several) return choose_by_fields<Reach::several>(task);
  return {&calls_for_state()};
}

}  // namespace

host::CallTable choose_calls(BoltTask& task) { return choose_by_reach(task); }
host::CallTable choose_calls(SpoutTask& task) { return choose_by_reach(task); }

}  // namespace bulkhead::engine
