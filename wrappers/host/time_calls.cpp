#include "wrappers/host/time_calls.hpp"

#include <bulkhead/operators/operators.hpp>

#include "isolation/posix/scope_exit.hpp"
#include "wrappers/host/call_guards.hpp"

struct bh_timer_set {
  const bh_task* task;
  bulkhead::operators::TimerSet& timers;
};

struct bh_keyed_map {
  const bh_task* task;
  bulkhead::operators::SortedState& state;
};

struct bh_operator {
  const bh_task* task;
  std::unique_ptr<bulkhead::operators::Operator> logic;
};

namespace bulkhead::host {
namespace {

TimeServices& time_of(const bh_task* task) {
  return require(task->services.bolt, "only bolts have timers, keyed maps, windows and joins")
      .time_services();
}

SourceServices& sources_of(const bh_task* task) {
  return require(task->services.spout, "only spouts have sources").source_services();
}

/// The task's one object of that type for `target`, which is made from the arguments if need be.
template <class Handle, class... Arguments>
Handle& handle_for(bh_task* task, const void* target, Arguments&&... arguments) {
  std::shared_ptr<void>& kept = task->handles[target];
  if (!kept) kept = std::make_shared<Handle>(Handle{std::forward<Arguments>(arguments)...});
  return *static_cast<Handle*>(kept.get());
}

/// `call` is a string literal.
const isolation::Context& context_for(bh_task* task, const char* call) {
  auto& context = handle_for<isolation::Context>(task, call, task->posted_call);
  context.call = call;
  return context;
}

bh_status watermark(bh_task* task, std::int64_t* time) {
  return from_task(task, [&] {
    *time =
        task->services.spout != nullptr ? sources_of(task).watermark() : time_of(task).watermark();
  });
}

bh_status declare_input_time(bh_task* task, const bh_input_time* given) {
  return from_task(task, [&] {
    const bh_input_time declaration = read_sized(given);
    const isolation::Context* context = &context_for(task, "on_watermark");
    time_of(task).declare_input_time(declaration.lag, declaration.idle, [=](std::int64_t time) {
      call_plugin(*context, declaration.on_watermark, declaration.data, time);
    });
  });
}

bh_status report_input_time(bh_task* task, std::int64_t time) {
  return from_task(task, [&] { time_of(task).report_input_time(time); });
}

bh_status report_late(bh_task* task, std::int32_t is_passed_on) {
  return from_task(task, [&] { time_of(task).report_late(is_passed_on != 0); });
}

bh_status is_used(bh_task* task, std::int32_t* answer) {
  return from_task(task, [&] { *answer = sources_of(task).has_event_time() ? 1 : 0; });
}

bh_status set_source_status(bh_task* task, const bh_source* source, std::uint32_t status) {
  return from_task(task, [&] {
    if (status > BH_SOURCE_FINISHED)
      throw std::runtime_error("no source has the status " + std::to_string(status));
    sources_of(task).set_source_status(source, status);
  });
}

bh_status is_source_ahead(bh_task* task, const bh_source* source, std::int32_t* answer) {
  return from_task(task, [&] { *answer = sources_of(task).is_source_ahead(source) ? 1 : 0; });
}

bh_status open_timers(bh_task* task, bh_text name, std::uint32_t clock, bh_on_timer on_timer,
                      void* data, bh_timer_set** handle) {
  return from_task(task, [&] {
    const isolation::Context* context = &context_for(task, "on_timer");
    operators::TimerSet& timers = time_of(task).open_plugin_timers(
        view(name), clock,
        [=](const bh_timer& timer) { call_plugin(*context, on_timer, data, &timer); });
    *handle = &handle_for<bh_timer_set>(task, &timers, task, timers);
  });
}

bh_status set_timer(bh_timer_set* handle, std::int64_t time, std::int64_t tag) {
  return from_task(handle->task, [&] { handle->timers.set(time, tag); });
}

bh_status cancel_timer(bh_timer_set* handle, std::int64_t time, std::int64_t tag) {
  return from_task(handle->task, [&] { handle->timers.cancel(time, tag); });
}

bh_status clock_time(bh_task* task, std::int64_t* now) {
  return from_task(task, [&] { *now = time_of(task).clock_time(); });
}

bh_status open_map(bh_task* task, const bh_state_spec* spec, bh_keyed_map** handle) {
  return from_task(task, [&] {
    operators::SortedState& state = time_of(task).open_sorted_state(read_sized(spec));
    *handle = &handle_for<bh_keyed_map>(task, &state, task, state);
  });
}

bh_status map_get(bh_keyed_map* map, const bh_value* subkey, bh_value* value) {
  return from_task(map->task, [&](const isolation::Context*) {
    return pass_found(map->state.get(*subkey), value);
  });
}

bh_status map_set(bh_keyed_map* map, const bh_value* subkey, const bh_value* value) {
  return from_task(map->task, [&] { map->state.set(*subkey, *value); });
}

bh_status map_erase(bh_keyed_map* map, const bh_value* subkey) {
  return from_task(map->task, [&] { map->state.erase(*subkey); });
}

bh_status map_seek(bh_keyed_map* map, const bh_value* from, std::uint32_t direction,
                   bh_value* subkey, bh_value* value) {
  return from_task(map->task, [&](const isolation::Context*) -> bh_status {
    if (direction > BH_BEFORE) throw std::runtime_error("the direction of the seek is not valid");
    const auto entry = map->state.seek(from, direction);
    if (!entry) return BH_ABSENT;
    *subkey = entry->subkey;
    *value = entry->value;
    return BH_OK;
  });
}

template <class Spec>
bh_status open_operator(bh_task* task, const Spec* spec, bh_operator** handle) {
  return from_task(task, [&] {
    TimeServices& services = time_of(task);
    if (task->handles.contains(&services))
      throw std::runtime_error("a bolt can have only one kind of window, or one join");
    services.call_operator_in(context_for(task, "a function of its window or join"));
    *handle = &handle_for<bh_operator>(task, &services, task,
                                       operators::make_operator(services, read_sized(spec)));
  });
}

bh_status add_to_operator(bh_operator* to, const bh_tuple* input) {
  return from_task(to->task, [&](const isolation::Context*) -> bh_status {
    return to->logic->add(*input) ? BH_OK : BH_ABSENT;
  });
}

}  // namespace

void TimeServices::invoke(bh_status (*function)(void*), void* data, std::int64_t emit_time) {
  set_emit_time(emit_time);
  const posix::ScopeExit reset([this] { set_emit_time(BH_NO_TIME); });
  call_plugin(*operator_context_, function, data);
}

const void* find_time_extension(std::string_view name) {
  static constexpr bh_event_time event_time{
      watermark, declare_input_time, report_input_time, report_late,
      is_used,   set_source_status,  is_source_ahead};
  static constexpr bh_timers timers{open_timers, set_timer, cancel_timer, clock_time};
  static constexpr bh_keyed_maps maps{open_map, map_get, map_set, map_erase, map_seek};
  static constexpr bh_operators operators{open_operator<bh_window_spec>,
                                          open_operator<bh_join_spec>, add_to_operator};
  if (name == BH_EVENT_TIME) return &event_time;
  if (name == BH_TIMERS) return &timers;
  if (name == BH_KEYED_MAPS) return &maps;
  return name == BH_OPERATORS ? &operators : nullptr;
}

}  // namespace bulkhead::host
