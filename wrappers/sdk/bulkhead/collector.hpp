// Emitting tuples, and holding them past the end of `execute`.
#pragma once

#include <bulkhead/tuple.hpp>
#include <memory>

namespace bulkhead {
inline namespace sdk1 {

/// An input that a bolt has taken over. Any thread may use it, one at a time. Dropping it without
/// an ack fails it.
class Held {
 public:
  Held() = default;

  explicit operator bool() const { return owned_ != nullptr; }

  const Tuple& tuple() const { return owned().tuple; }
  void ack() const { owned().host.held_ack(owned().handle); }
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

/// A stream and a choice of anchors to emit with. One without anchors may be kept as a member.
class Emitter {
 public:
  explicit Emitter(const bh_context& context) : host_(context.host), task_(context.task) {}

  template <class... Values>
  void emit(const Values&... values) const {
    send_each(0, 0, values...);
  }

  /// Spouts only: `id` comes back to `ack` or `fail` once the tuple's whole tree is settled.
  template <class... Values>
  void emit_tracked(std::uint64_t id, const Values&... values) const {
    send_each(BH_EMIT_TRACKED, id, values...);
  }

  /// Emits the values of another tuple as they are.
  void forward(const Tuple& tuple) const { send(0, 0, tuple.raw().values, tuple.size()); }

  Emitter stream(std::string_view name) const {
    Emitter chosen = *this;
    std::uint32_t subscribers = 0;
    detail::check(*host_,
                  host_->find_stream(task_, detail::text(name), &chosen.stream_, &subscribers));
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

  template <class... Values>
  void send_each(std::uint32_t flags, std::uint64_t id, const Values&... values) const {
    [[maybe_unused]] detail::Scratch scratch;
    const std::array<bh_value, sizeof...(Values)> raw{detail::encode(values, scratch)...};
    send(flags, id, raw.data(), raw.size());
  }

  void send(std::uint32_t flags, std::uint64_t id, const bh_value* values, std::size_t size) const {
    const auto count = static_cast<std::uint32_t>(size);
    flags |= flags_;
    if (flags == 0 && stream_ == 0) {
      detail::check(*host_, host_->emit(task_, values, count));
      return;
    }
    const bh_emit request{sizeof(bh_emit), flags, stream_,         count,
                          values,          id,    anchors_.data(), anchors_.size()};
    detail::check(*host_, host_->emit_with(task_, &request));
  }

  const bh_host* host_;
  bh_task* task_;
  std::uint32_t stream_ = 0;
  std::uint32_t flags_ = 0;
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
    chosen.flags_ = BH_EMIT_ANCHORED;
    (add_anchor(chosen, anchors), ...);
    return chosen;
  }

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

}  // namespace sdk1
}  // namespace bulkhead
