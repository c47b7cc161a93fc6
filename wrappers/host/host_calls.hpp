// The table of C functions that plugins call, and the host's objects behind the ABI's opaque
// handles.
#pragma once

#include <deque>
#include <string>

#include "isolation/namespace/active_context.hpp"
#include "wrappers/host/component.hpp"
#include "wrappers/host/descriptor_waker.hpp"
#include "wrappers/host/unwritten_rows.hpp"

struct bh_state {
  const bh_task* task;
  bulkhead::host::State& state;
  void* shortcut_target = state.shortcut_target();
};

struct bh_task {
  bulkhead::host::Services services;
  bulkhead::host::Environment& environment;
  bulkhead::isolation::Context posted_call;
  const bulkhead::isolation::Context* usual_call = &posted_call;  ///< `execute` or `next_tuple`
  std::deque<bh_state> states;
  std::map<const void*, std::shared_ptr<void>> handles;  ///< of extensions, by what they stand for
  bulkhead::host::UnwrittenRows unwritten;
  bh_batch_calls batch_calls{};
  std::unique_ptr<bulkhead::host::DescriptorWaker> waker;
};

namespace bulkhead::host {

/// Whether this thread is inside a call that the host has made to the task.
inline bool runs_as(const bh_task* task) {
  if (isolation::this_thread.caller().word() == isolation::Caller(task->usual_call).word())
      [[likely]]
    return true;
  const isolation::Context* caller = isolation::active_context();
  return caller != nullptr && caller->task == task;
}

/// The reason that a plugin left on this thread before it returned `status`.
std::string failure_of(bh_status status);
[[noreturn]] void throw_plugin_error(bh_status status);

/// Calls into a plugin with `context` active. Throws unless the plugin returns BH_OK.
template <class... Parameters, class... Arguments>
void call_plugin(const isolation::Context& context, bh_status (*function)(Parameters...),
                 Arguments... arguments) {
  if (function == nullptr) return;
  bh_status status = BH_OK;
  {
    const isolation::ContextScope scope(&context);
    status = function(arguments...);
  }
  if (status != BH_OK) throw_plugin_error(status);
}

/// Copies a struct that starts with its size, from a plugin that may know fewer members.
template <class Struct>
Struct read_sized(const Struct* given) {
  if (given->size >= sizeof(Struct)) return *given;
  Struct padded{};
  __builtin_memcpy(&padded, given, given->size);
  return padded;
}

}  // namespace bulkhead::host
