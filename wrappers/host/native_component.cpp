#include "wrappers/host/native_component.hpp"

#include "wrappers/host/native_instance.hpp"

namespace bulkhead::host {
namespace {

using isolation::Context;

/// The calls that spouts and bolts share.
template <class Interface, class Calls>
class Native : public Interface, protected NativeInstance<Calls> {
 public:
  Native(const NativeTask& task, const Services& services, std::string_view open_name,
         std::string_view close_name)
      : NativeInstance<Calls>(task, services),
        opening_(this->context_for(open_name)),
        closing_(this->context_for(close_name)) {}

  void open() final {
    this->create();
    this->call(opening_, this->calls().open);
    opened_ = true;
  }

  void close() final {
    try {
      if (std::exchange(opened_, false)) this->call(closing_, this->calls().close);
    } catch (const std::runtime_error&) {
      this->destroy();
      throw;
    }
    this->destroy();
  }

  void snapshot(std::uint64_t id) final { this->call(snapshotting_, this->calls().snapshot, id); }
  void committed(std::uint64_t id) final { this->call(committing_, this->calls().committed, id); }

 private:
  Context snapshotting_ = this->context_for("snapshot");
  Context committing_ = this->context_for("committed");
  Context opening_;
  Context closing_;
  bool opened_ = false;
};

class NativeSpout final : public Native<Spout, bh_spout_calls> {
 public:
  NativeSpout(const NativeTask& task, const Services& services)
      : Native(task, services, "open", "close") {
    if (calls().next_tuple == nullptr) throw std::runtime_error("the class has no next_tuple");
    set_usual_call(polling_);
  }

  Poll next_tuple() override {
    const isolation::ContextScope scope(&polling_);
    return poll_of(calls().next_tuple(self()));
  }

  [[nodiscard]] bool emits_batches() const override { return batch_calls().next_tuples != nullptr; }
  Poll next_tuples(std::uint32_t most) override {
    const isolation::ContextScope scope(&polling_);
    return poll_of(batch_calls().next_tuples(self(), most));
  }

  void ack(std::uint64_t id) override { call(acking_, calls().ack, id); }
  void ack_all(std::span<const std::uint64_t> ids) override {
    if (batch_calls().ack != nullptr) {
      call(acking_, batch_calls().ack, ids.data(), ids.size());
    } else {
      for (const std::uint64_t id : ids) ack(id);
    }
  }

  void fail(std::uint64_t id, const bh_failure& failure) override {
    call(failing_, calls().fail, id, &failure);
  }
  void activate() override { call(activating_, calls().activate); }
  void deactivate() override { call(deactivating_, calls().deactivate); }

 private:
  static Poll poll_of(bh_status status) {
    if (status == BH_OK) return Poll::more;
    if (status == BH_IDLE) return Poll::idle;
    if (status == BH_DONE) return Poll::done;
    throw_plugin_error(status);
  }

  Context polling_ = context_for("next_tuple");
  Context acking_ = context_for("ack");
  Context failing_ = context_for("fail");
  Context activating_ = context_for("activate");
  Context deactivating_ = context_for("deactivate");
};

class NativeBolt final : public Native<Bolt, bh_bolt_calls> {
 public:
  NativeBolt(const NativeTask& task, const Services& services)
      : Native(task, services, "prepare", "cleanup") {
    if (calls().execute == nullptr) throw std::runtime_error("the class has no execute");
    set_usual_call(executing_);
  }

  Entry entry() override { return {calls().execute, self(), &executing_, batch_calls().execute}; }
  void tick() override { call(ticking_, calls().tick); }
  void flush() override { call(flushing_, calls().flush); }
  void finish() override { call(finishing_, calls().finish); }
  [[nodiscard]] bool has_finish() const override { return calls().finish != nullptr; }
  [[nodiscard]] bool has_snapshot_or_flush() const override {
    return calls().snapshot != nullptr || calls().flush != nullptr;
  }

 private:
  Context executing_ = context_for("execute");
  Context ticking_ = context_for("tick");
  Context flushing_ = context_for("flush");
  Context finishing_ = context_for("finish");
};

class NativeGrouping final : public Grouping {
 public:
  NativeGrouping(const NativeTask& task, TaskServices& emitter) : instance_(task, {emitter}) {
    if (instance_.calls().choose == nullptr) throw std::runtime_error("the class has no choose");
  }

  void open() override {
    instance_.create();
    instance_.call(preparing_, instance_.calls().open);
  }
  void close() override { instance_.destroy(); }
  void choose(const bh_tuple& tuple, std::span<std::uint8_t> chosen) override {
    instance_.call(choosing_, instance_.calls().choose, &tuple, chosen.data(), chosen.size());
  }

 private:
  NativeInstance<bh_grouping_calls> instance_;
  Context preparing_ = instance_.context_for("its grouping's prepare");
  Context choosing_ = instance_.context_for("its grouping's choose");
};

}  // namespace

std::unique_ptr<Grouping> make_native_grouping(const NativeTask& task, TaskServices& emitter) {
  return std::make_unique<NativeGrouping>(task, emitter);
}

std::unique_ptr<Spout> make_native_spout(const NativeTask& task, const Services& services) {
  return std::make_unique<NativeSpout>(task, services);
}

std::unique_ptr<Bolt> make_native_bolt(const NativeTask& task, const Services& services) {
  return std::make_unique<NativeBolt>(task, services);
}

}  // namespace bulkhead::host
