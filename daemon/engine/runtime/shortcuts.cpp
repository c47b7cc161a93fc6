#include "daemon/engine/runtime/shortcuts.hpp"

#include "daemon/engine/runtime/bolt_task.hpp"
#include "daemon/engine/runtime/spout_task.hpp"
#include "wrappers/host/abi_layout.hpp"
#include "wrappers/host/host_calls.hpp"

namespace bulkhead::engine {
namespace {

[[gnu::cold, gnu::noinline]] bh_status emit_generally(bh_task* handle, const bh_value* values,
                                                      std::uint32_t count) noexcept {
  return host::host_calls().emit(handle, values, count);
}

[[gnu::noinline]] bh_status emit_generally_with(bh_task* handle, const bh_emit* request) noexcept {
  return host::host_calls().emit_with(handle, request);
}

/// `Fields` is 0 for any number.
template <class TaskType, Reach Kind, std::size_t Fields>
class CompiledCalls {
 public:
  static host::CallTable table_for(TaskType& task) {
    static const bh_host calls = [] {
      bh_host all = host::host_calls();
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
  return {};
}

}  // namespace

host::CallTable choose_calls(BoltTask& task) { return choose_by_reach(task); }
host::CallTable choose_calls(SpoutTask& task) { return choose_by_reach(task); }

}  // namespace bulkhead::engine
