// Checks a task's emits, and sends them along their routes.
#pragma once

#include <limits>

#include "config/limits.hpp"
#include "daemon/engine/transport/route.hpp"
#include "daemon/engine/transport/row_partitioner.hpp"
#include "daemon/engine/transport/row_writer.hpp"

namespace bulkhead::engine {

/// How the only route of a task's default stream reaches its targets.
enum class Reach : std::uint8_t { one_call, one_channel, several };

/// It is for the task's thread, apart from `emitted`.
class Emitter {
 public:
  /// Fails the roots of a tuple that a custom grouping could not route.
  using FailTuple = std::function<void(Links, std::string_view reason)>;

  struct Setup {
    std::size_t vertex;
    std::uint32_t task_index;
    config::Limit tuple_bytes;
    Outbox& outbox;
    FailTuple fail;
    Clock& clock;
    std::atomic<std::int64_t>& tap_wanted;
    Probe::Tap tap;
  };

  /// A usual emit that can go out without failing or waiting, if it is found.
  struct Shortcut {
    bool is_found = false;
    Target* target = nullptr;
    std::size_t size = 0;  ///< as `flat_size` gives it
    std::size_t turn = 0;
  };

  explicit Emitter(Setup setup);

  /// The task's, which also times its calls.
  Probe& probe() { return probe_; }
  std::vector<Output>& outputs() { return outputs_; }
  [[nodiscard]] const std::vector<Output>& outputs() const { return outputs_; }
  [[nodiscard]] host::StreamUse find_stream(std::string_view name) const;
  [[nodiscard]] const Counter& emitted() const { return emitted_; }
  /// While it is closed, it refuses tuples and still sends control records.
  void set_open(bool open) {
    is_open_ = open;
    allow_shortcuts(open);
  }
  /// A shortcut would overtake the rows of a batch.
  void set_in_batch(bool is_in_batch) { allow_shortcuts(is_open_ && !is_in_batch); }
  /// From now on, each emit has to be seen while its caller can still be told of a fault.
  void refuse_rows() { takes_rows_ = false; }
  [[nodiscard]] bool takes_rows() const { return takes_rows_ && is_open_; }

  /// Both throw unless the tuple fits its stream and the size limit.
  [[nodiscard]] OutputTuple check(std::uint32_t stream, Values values, bool direct = false) const {
    if (!is_open_ || stream >= outputs_.size() || outputs_[stream].is_direct != direct ||
        values.size() != outputs_[stream].stream->field_count) {
      refuse(stream, values.size(), direct);
    }
    const std::size_t size = flat_size(values);
    if (size > tuple_bytes_.value) check_content_size(values, size);
    return {stream, values, size};
  }
  [[nodiscard]] OutputTuple check(const bh_emit& request) const;

  /// Gives the tuples that follow a stamp. After the first call it takes no more shortcuts.
  void set_stamp(Stamp stamp) {
    stamp_ = stamp;
    is_stamping_ = true;
    shortcut_limit_ = 0;
  }
  [[nodiscard]] bool is_stamping() const { return is_stamping_; }
  [[nodiscard]] Stamp stamp() const { return stamp_; }

  /// Sends it along every route of its stream, and adds to the links what it owes.
  void send(const OutputTuple& tuple, Links links);
  /// The same for the rows of an EmitBuffer, which take the links and stamps of their origins.
  void send_rows(std::span<const bh_row> rows);
  void broadcast(const ControlRecord& record);
  /// Returns the ids of the tasks that `emit` has sent to through channels.
  std::vector<std::uint32_t> trace(const std::function<void()>& emit);

  /// Once the routes are complete. Empty if the default stream has no shortcut.
  std::optional<Reach> enable_shortcut();

  /// It has no effect. Unless `Fields` is 0, the caller has checked the number of values.
  template <Reach Kind, std::size_t Fields>
  [[nodiscard]] Shortcut find_shortcut(Values values, std::size_t link_count) const {
    if (probe_.is_observing()) [[unlikely]]
      return {};
    if (Fields == 0 && values.size() != outputs_[0].stream->field_count) [[unlikely]]
      return {};
    const std::size_t size = simple_size(values);
    if (size >= shortcut_limit_) [[unlikely]]
      return {};
    const std::size_t turn = Kind == Reach::several ? shortcut_route_->next_turn(values) : 0;
    Target& target = shortcut_targets_[turn];
    if (!is_call<Kind>(target) && !target.channel->has_room(Frame::size_for(link_count, size)))
        [[unlikely]]
      return {};
    return {true, &target, size, turn};
  }

  /// The whole of a usual emit of one text of up to eight bytes, which is also its key. It is
  /// loaded once, for both its hash and its copy. False, with no effect, for any other emit.
  bool send_short_key(const bh_value& text, Links links) {
    if (!takes_short_keys_ || short_text_size >= shortcut_limit_ || probe_.is_observing() ||
        !is_text(text) || text.count - 1 >= sizeof(std::uint64_t))
      return false;
    const std::uint64_t head = head_of(text);
    const std::uint64_t word = load_tail(text.as.data, text.count);
    const std::size_t task = task_for(hash_short_key(head, word), shortcut_route_->targets.size());
    Channel& channel = *shortcut_targets_[task].channel;
    if (!channel.has_room(Frame::size_for(links.size(), short_text_size))) [[unlikely]]
      return false;
    emitted_.add();
    copy_short_text(head, word, begin_frame(channel, short_text_size, links));
    return true;
  }

  template <Reach Kind>
  void send(Shortcut shortcut, Values values, Links links) {
    if (Kind == Reach::several) shortcut_route_->turn = shortcut.turn;
    emitted_.add();
    Target& target = *shortcut.target;
    if (is_call<Kind>(target)) {
      target.gate->execute(target.input, values.data(), links);
    } else {
      write_frame(*target.channel, values, shortcut.size, links);
    }
  }

 private:
  template <Reach Kind>
  static bool is_call(const Target& target) {
    return Kind == Reach::several ? target.channel == nullptr : Kind == Reach::one_call;
  }

  void allow_shortcuts(bool is_allowed) {
    const std::size_t largest = std::min<std::uint64_t>(tuple_bytes_.value, 1 << 30);
    shortcut_limit_ = is_allowed && !is_stamping_ ? largest + 1 : 0;
  }

  /// Like `flat_size`, but past every limit for a value that is nested or malformed.
  static std::size_t simple_size(Values values) {
    std::size_t size = values.size_bytes();
    for (const bh_value& value : values) {
      if (value.type < BH_STRING) [[likely]]
        continue;
      if (value.type > BH_BYTES) return std::numeric_limits<std::size_t>::max();
      size += padded(value.count);
    }
    return size;
  }

  void write_frame(Channel& channel, Values values, std::size_t flat_bytes, Links links) {
    copy_values(values, begin_frame(channel, flat_bytes, links));
  }

  /// Returns the place for the values. The channel must have room.
  std::byte* begin_frame(Channel& channel, std::size_t flat_bytes, Links links,
                         std::uint32_t flags = 0) {
    const std::size_t size = Frame::size_for(links.size(), flat_bytes);
    return Frame::begin(channel.reserve(size), size, links, flags, outbox_.ids());
  }

  [[noreturn]] void refuse(std::uint32_t stream, std::size_t count, bool direct) const;
  void check_content_size(Values values, std::size_t size) const;
  void deliver(Target& target, const OutputTuple& tuple, Links links);
  [[gnu::noinline]] void deliver_stamped(Target& target, const OutputTuple& tuple, Links links);
  void deliver(const Target& target, const ControlRecord& record);
  [[gnu::noinline]] void send_by_other_rules(Route& route, const OutputTuple& tuple, Links links);
  [[gnu::noinline]] void send_observed(const OutputTuple& tuple, Links links);
  void send_rows(Route& route, std::span<const bh_row> rows, std::size_t fields);
  void write_rows(Channel& channel, const bh_row* rows, RowIndexes indexes, std::size_t fields);
  void share_out_rows(Route& route, std::span<const bh_row> rows, std::size_t fields);

  bool is_open_ = false;
  bool takes_short_keys_ = false;
  bool is_stamping_ = false;
  Counter emitted_;
  Outbox& outbox_;
  // For the shortcuts, each of which would otherwise take further loads to reach these.
  Route* shortcut_route_ = nullptr;
  Target* shortcut_targets_ = nullptr;
  std::size_t shortcut_limit_ = 0;  ///< only smaller tuples take a shortcut
  Probe probe_;

  std::vector<Output> outputs_;
  bool takes_rows_;
  RowPartitioner partitioner_;
  std::vector<bh_row> share_;  ///< of a batch, for a target that is called
  Stamp stamp_;
  std::vector<std::uint32_t>* trace_ = nullptr;
  std::size_t vertex_;
  std::uint32_t task_index_;
  config::Limit tuple_bytes_;
  FailTuple fail_;
};

}  // namespace bulkhead::engine
