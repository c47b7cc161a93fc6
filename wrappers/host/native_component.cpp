#include "wrappers/host/native_component.hpp"

#include <stdexcept>
#include <utility>

#include "wrappers/host/host_calls.hpp"

namespace bulkhead::host {
namespace {

using isolation::Context;

/// The calls that spouts and bolts share.
template <class Interface, class Calls>
class Native : public Interface {
 public:
  Native(const NativeTask& task, TaskServices& services, std::string_view open_name,
         std::string_view close_name)
      : own_threads_(task.identity),
        handle_{services, *task.environment, context_for("a posted call")},
        opening_(context_for(open_name)),
        closing_(context_for(close_name)),
        context_{.size = sizeof(bh_context),
                 .task_index = task.identity.task_index,
                 .task_count = task.task_count,
                 .host = &host_calls(),
                 .task = &handle_,
                 .topology = text(task.identity.topology),
                 .component = text(task.identity.component),
                 .data_folder = text(task.environment->data_folder())} {
    own_threads_.call = "a thread of its own";
    own_threads_.new_threads = &own_threads_;
    if (task.annotation->calls == nullptr) {
      throw std::runtime_error("the class's annotation has no table of calls");
    }
    calls_ = read_sized(static_cast<const Calls*>(task.annotation->calls));
  }

  void open() final {
    call_plugin(constructing_, calls_.create, &context_, &self_);
    created_ = true;
    call(opening_, calls_.open);
    opened_ = true;
  }

  void close() final {
    try {
      if (std::exchange(opened_, false)) call(closing_, calls_.close);
    } catch (const std::runtime_error&) {
      destroy();
      throw;
    }
    destroy();
  }

  void snapshot(std::uint64_t id) final { call(snapshotting_, calls_.snapshot, id); }
  void committed(std::uint64_t id) final { call(committing_, calls_.committed, id); }

 protected:
  [[nodiscard]] Context context_for(std::string_view name) const {
    Context context = own_threads_;
    context.call = name;
    context.task = &handle_;
    context.new_threads = &own_threads_;
    return context;
  }

  template <class Function, class... Arguments>
  void call(const Context& context, Function function, Arguments... arguments) const {
    call_plugin(context, function, self_, arguments...);
  }

  [[nodiscard]] const Calls& calls() const { return calls_; }
  [[nodiscard]] void* self() const { return self_; }

 private:
  void destroy() {
    if (std::exchange(created_, false)) call(destroying_, calls_.destroy);
  }

  Context own_threads_;
  bh_task handle_;
  Context constructing_ = context_for("constructor");
  Context destroying_ = context_for("destructor");
  Context snapshotting_ = context_for("snapshot");
  Context committing_ = context_for("committed");
  Context opening_;
  Context closing_;
  bh_context context_;
  Calls calls_{};
  void* self_ = nullptr;
  bool created_ = false;
  bool opened_ = false;
};

class NativeSpout final : public Native<Spout, bh_spout_calls> {
 public:
  NativeSpout(const NativeTask& task, TaskServices& services)
      : Native(task, services, "open", "close") {
    if (calls().next_tuple == nullptr) throw std::runtime_error("the class has no next_tuple");
  }

  Poll next_tuple() override {
    const isolation::ContextScope scope(&polling_);
    const bh_status status = calls().next_tuple(self());
    if (status == BH_OK) return Poll::more;
    if (status == BH_IDLE) return Poll::idle;
    if (status == BH_DONE) return Poll::done;
    throw_plugin_error(status);
  }

  void ack(std::uint64_t id) override { call(acking_, calls().ack, id); }
  void fail(std::uint64_t id, const bh_failure& failure) override {
    call(failing_, calls().fail, id, &failure);
  }
  void activate() override { call(activating_, calls().activate); }
  void deactivate() override { call(deactivating_, calls().deactivate); }

 private:
  Context polling_ = context_for("next_tuple");
  Context acking_ = context_for("ack");
  Context failing_ = context_for("fail");
  Context activating_ = context_for("activate");
  Context deactivating_ = context_for("deactivate");
};

class NativeBolt final : public Native<Bolt, bh_bolt_calls> {
 public:
  NativeBolt(const NativeTask& task, TaskServices& services)
      : Native(task, services, "prepare", "cleanup") {
    if (calls().execute == nullptr) throw std::runtime_error("the class has no execute");
  }

  void execute(const bh_tuple& input) override { call(executing_, calls().execute, &input); }
  void tick() override { call(ticking_, calls().tick); }
  void flush() override { call(flushing_, calls().flush); }
  void finish() override { call(finishing_, calls().finish); }

 private:
  Context executing_ = context_for("execute");
  Context ticking_ = context_for("tick");
  Context flushing_ = context_for("flush");
  Context finishing_ = context_for("finish");
};

}  // namespace

std::unique_ptr<Spout> make_native_spout(const NativeTask& task, TaskServices& services) {
  return std::make_unique<NativeSpout>(task, services);
}

std::unique_ptr<Bolt> make_native_bolt(const NativeTask& task, TaskServices& services) {
  return std::make_unique<NativeBolt>(task, services);
}

}  // namespace bulkhead::host
