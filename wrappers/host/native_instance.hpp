// Owns one instance of a plugin's class, of any kind, and the contexts that calls to the instance
// run in.
#pragma once

#include <utility>

#include "wrappers/host/host_calls.hpp"
#include "wrappers/host/native_component.hpp"

namespace bulkhead::host {

/// It may create one object after another, and must outlive every thread that those start.
template <class Calls>
class NativeInstance {
 public:
  NativeInstance(const NativeTask& task, const Services& services)
      : own_threads_(task.identity),
        handle_{services, *task.environment, context_for("a posted call")},
        context_{.size = sizeof(bh_context),
                 .task_index = task.identity.task_index,
                 .task_count = task.task_count,
                 .host = services.table.calls,
                 .task = &handle_,
                 .topology = text(task.identity.topology),
                 .component = text(task.identity.component),
                 .data_folder = text(task.environment->data_folder()),
                 .task_id = services.task.placement().task_id,
                 .input_tasks = services.task.placement().input_tasks,
                 .resumption = services.task.placement().resumption} {
    own_threads_.call = "a thread of its own";
    own_threads_.new_threads = &own_threads_;
    if (task.annotation->calls == nullptr) {
      throw std::runtime_error("the class's annotation has no table of calls");
    }
    calls_ = read_sized(static_cast<const Calls*>(task.annotation->calls));
  }
  NativeInstance(const NativeInstance&) = delete;
  NativeInstance& operator=(const NativeInstance&) = delete;

  void create() {
    call_plugin(constructing_, calls_.create, &context_, &self_);
    created_ = true;
  }

  /// Does nothing unless there is an object.
  void destroy() {
    handle_.waker.reset();
    if (std::exchange(created_, false)) call(destroying_, calls_.destroy);
  }

  [[nodiscard]] isolation::Context context_for(std::string_view name) const {
    isolation::Context context = own_threads_;
    context.call = name;
    context.task = &handle_;
    context.new_threads = &own_threads_;
    return context;
  }

  /// Calls to the host are checked soonest from that context, which must outlive the object.
  void set_usual_call(const isolation::Context& context) { handle_.usual_call = &context; }

  template <class Function, class... Arguments>
  void call(const isolation::Context& context, Function function, Arguments... arguments) const {
    call_plugin(context, function, self_, arguments...);
  }

  [[nodiscard]] const Calls& calls() const { return calls_; }
  [[nodiscard]] const bh_batch_calls& batch_calls() const { return handle_.batch_calls; }
  [[nodiscard]] bool exists() const { return created_; }
  [[nodiscard]] void* self() const { return self_; }

 private:
  isolation::Context own_threads_;
  bh_task handle_;
  isolation::Context constructing_ = context_for("constructor");
  isolation::Context destroying_ = context_for("destructor");
  bh_context context_;
  Calls calls_{};
  void* self_ = nullptr;
  bool created_ = false;
};

}  // namespace bulkhead::host
