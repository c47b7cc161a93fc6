// The collectors through which spouts and bolts emit tuples, and Held, with which a bolt keeps an
// input tuple unacked after `execute` returns.
#pragma once

#include <bulkhead/ext/event_time.h>

#include <bulkhead/rows.hpp>
#include <bulkhead/tuple.hpp>
#include <memory>

namespace bulkhead {
inline namespace sdk2 {

/// An input that a bolt has taken over. Any thread may use it, one at a time. Dropping it without
/// an ack fails it.
class Held {
 public:
  Held() = default;

  explicit operator bool() const { return owned_ != nullptr; }

  const Tuple& tuple() const { return owned().tuple; }
  void ack() const { owned().host.held_ack(owned().handle); }
  /// Its roots get a whole message timeout from now.
  void reset_timeout() const { owned().host.held_reset_timeout(owned().handle); }
  void fail(std::string_view reason) const {
    owned().host.held_fail(owned().handle, detail::text(reason));
  }

 private:
  friend class Collector;

  struct Owned {
    Owned(const bh_host& table, bh_held* held, const bh_tuple& copy)
        : host(table), handle(held), tuple(copy) {}
    ~Owned() { host.held_release(handle); }

    const bh_host& host;
    bh_held* handle;
    Tuple tuple;
  };

  const Owned& owned() const {
    if (!owned_) throw Error("this Held is empty: it was moved from, or never came from hold()");
    return *owned_;
  }

  std::unique_ptr<Owned> owned_;
};

/// Where a record comes from, the same in every run. Reports name it, and `bulkhead skip` takes it.
struct Position {
  const bh_source* source = nullptr;  ///< from Context::source
  std::uint64_t offset = 0;
};

/// A stream and a choice of anchors to emit with. One without anchors may be kept as a member.
class Emitter {
 public:
  explicit Emitter(const bh_context& context, bh_batch& batch = detail::closed_batch)
      : host_(context.host), task_(context.task), batch_(&batch) {}

  template <class... Values>
  [[gnu::always_inline]] void emit(const Values&... values) const {
    send_each(0, 0, {}, values...);
  }

  /// Spouts only: `id` comes back to `ack` or `fail` once the tuple's whole tree is settled.
  template <class... Values>
  [[gnu::always_inline]] void emit_tracked(std::uint64_t id, const Values&... values) const {
    send_each(BH_EMIT_TRACKED, id, {}, values...);
  }

  /// The same, for a spout whose ids do not say where a record comes from.
  template <class... Values>
  [[gnu::always_inline]] void emit_tracked_at(Position position, std::uint64_t id,
                                              const Values&... values) const {
    send_each(BH_EMIT_TRACKED, id, position, values...);
  }

  /// Emits the values of another tuple as they are.
  void forward(const Tuple& tuple) const { send(tuple.raw().values, tuple.size()); }

  /// For a number of values that is known only when it runs.
  void emit_values(const bh_value* values, std::size_t count) const { send(values, count); }

  Emitter stream(std::string_view name) const {
    Emitter chosen = *this;
    std::uint32_t subscribers = 0;
    detail::check(*host_,
                  host_->find_stream(task_, detail::text(name), &chosen.stream_, &subscribers));
    return chosen;
  }

  /// On a stream that is grouped by DIRECT: to one task, by an id from Context::tasks_of.
  Emitter direct(std::size_t task_id) const {
    Emitter chosen = *this;
    chosen.set_flags(flags_ | BH_EMIT_DIRECT);
    chosen.task_id_ = static_cast<std::uint32_t>(task_id);
    return chosen;
  }

  /// Gives the emits that event time, in place of their input's.
  Emitter at(std::int64_t time) const {
    Emitter chosen = *this;
    chosen.set_time(time);
    return chosen;
  }

  /// Whether any bolt receives the stream.
  bool subscribed(std::string_view name) const {
    std::uint32_t stream = 0;
    std::uint32_t subscribers = 0;
    detail::check(*host_, host_->find_stream(task_, detail::text(name), &stream, &subscribers));
    return subscribers > 0;
  }

 private:
  friend class Collector;

  /// A row has no place for any of these flags.
  void set_flags(std::uint32_t flags) {
    flags_ = flags;
    batch_ = &detail::closed_batch;
  }

  void set_time(std::int64_t time) {
    // A worker of the first release would pass over the flag, and this refuses it.
    if (host_->abi_version < 2) detail::extension<bh_event_time>(*host_, BH_EVENT_TIME);
    set_flags(flags_ | BH_EMIT_AT);
    time_ = time;
  }

  template <class... Values>
  [[gnu::always_inline]] void send_each(std::uint32_t flags, std::uint64_t id, Position position,
                                        const Values&... values) const {
    [[maybe_unused]] detail::Scratch scratch;
    const std::array<bh_value, sizeof...(Values)> raw{detail::encode(values, scratch)...};
    const bh_root root{id, position.source, position.offset};
    if (detail::add_row(*batch_, stream_, raw.data(), raw.size(), flags != 0 ? &root : nullptr))
      return;
    // A copy, so that the values can stay in registers on the way above.
    const auto passed = raw;
    call_host(flags, id, position, passed.data(), passed.size());
  }

  void send(const bh_value* values, std::size_t count) const {
    if (!detail::add_row(*batch_, stream_, values, count, nullptr))
      call_host(0, 0, {}, values, count);
  }

  [[gnu::noinline]] void call_host(std::uint32_t flags, std::uint64_t id, Position position,
                                   const bh_value* values, std::size_t size) const {
    const auto count = static_cast<std::uint32_t>(size);
    flags |= flags_;
    if (flags == 0 && stream_ == 0) {
      detail::check(*host_, host_->emit(task_, values, count));
      return;
    }
    const bh_emit request{
        sizeof(bh_emit), flags,           stream_,         count,    values, id,   anchors_.data(),
        anchors_.size(), position.source, position.offset, task_id_, 0,      time_};
    detail::check(*host_, host_->emit_with(task_, &request));
  }

  const bh_host* host_;
  bh_task* task_;
  bh_batch* batch_;
  std::uint32_t stream_ = 0;
  std::uint32_t flags_ = 0;
  std::uint32_t task_id_ = 0;
  std::int64_t time_ = 0;
  std::vector<bh_held*> anchors_;
};

/// Emits from a bolt. Inside `execute`, emits are anchored to the input.
class Collector : public Emitter {
 public:
  using Emitter::Emitter;

  /// Inside `execute`: returning no longer acks the input; the result does.
  [[nodiscard]] Held hold(const Tuple& /*input*/) const {
    bh_held* handle = nullptr;
    const bh_tuple* copy = nullptr;
    detail::check(*host_, host_->hold(task_, &handle, &copy));
    Held held;
    held.owned_ = std::make_unique<Held::Owned>(*host_, handle, *copy);
    return held;
  }

  /// Anchors to each argument, a Held or a container of them. With none, emits are untracked.
  template <class... Anchors>
  Emitter anchored(const Anchors&... anchors) const {
    Emitter chosen = *this;
    chosen.set_flags(BH_EMIT_ANCHORED | (flags_ & BH_EMIT_AT));
    (add_anchor(chosen, anchors), ...);
    return chosen;
  }

  /// For what is taken out of state, so that no replay of the input would emit it again. If it
  /// fails, the topology goes back to its checkpoint.
  Collector from_state() const {
    Collector chosen = *this;
    chosen.set_flags(BH_EMIT_FROM_STATE | (flags_ & BH_EMIT_AT));
    return chosen;
  }

  /// Gives the emits that event time, in place of their input's.
  Collector at(std::int64_t time) const {
    Collector chosen = *this;
    chosen.set_time(time);
    return chosen;
  }

  /// Inside `execute`: the input's roots get a whole message timeout from now.
  void reset_timeout() const { detail::check(*host_, host_->reset_timeout(task_)); }

 private:
  template <class Anchor>
  static void add_anchor(Emitter& emitter, const Anchor& anchor) {
    if constexpr (std::is_same_v<Anchor, Held>) {
      emitter.anchors_.push_back(anchor.owned().handle);
    } else {
      for (const Held& held : anchor) add_anchor(emitter, held);
    }
  }
};

class SpoutCollector : public Collector {
 public:
  using Collector::Collector;
};

}  // namespace sdk2
}  // namespace bulkhead
