// Tumbling and sliding windows over all that a task receives.
#pragma once

#include <bulkhead/component.hpp>
#include <bulkhead/window_store.hpp>

namespace bulkhead {
inline namespace sdk1 {

struct Windowing {
  using Duration = std::chrono::milliseconds;

  static Windowing tumbling(std::int64_t tuples) { return sliding(tuples, tuples); }
  static Windowing sliding(std::int64_t tuples, std::int64_t every) {
    return {true, tuples, every, {}};
  }
  static Windowing tumbling(Duration time) { return sliding(time, time); }
  static Windowing sliding(Duration time, Duration every) {
    return {false, time.count(), every.count(), {}};
  }

  /// Takes a tuple's time from a field, in milliseconds since 1970. Tuples may be out of order by
  /// `allowed_lag`. An input task that is silent for `idle_after` no longer holds windows open.
  Windowing event_time(std::string field, Duration allowed_lag = {},
                       Duration idle_after = std::chrono::minutes(1)) const {
    return {by_count, length, slide, std::move(field), allowed_lag, idle_after};
  }

  bool by_count = true;
  std::int64_t length = 0;
  std::int64_t slide = 0;
  std::string time_field;
  Duration lag{};
  Duration idle{};
};

/// An input is acked once it is in state. One that is late goes to the stream "late", which the
/// class may declare with the input's fields.
class WindowedBolt : public Bolt {
 public:
  virtual Windowing prepare_windows(Context& context) = 0;
  /// Once for each window that holds a tuple. Throwing restarts the topology from its checkpoint.
  virtual void execute_window(const Window& window, Collector& out) = 0;

  void prepare(Context& context) final {
    context_ = &context;
    spec_ = prepare_windows(context);
    if (spec_.slide < 1 || spec_.length < spec_.slide || spec_.length > widest ||
        spec_.lag.count() < 0) {
      throw Error("a window needs a slide from 1 to its length, and no negative lag");
    }
    if (spec_.by_count && by_event_time()) throw Error("a window by count has no event time");
    const std::string name = spec_.by_count ? "windows-by-count" : "windows-by-time";
    store_.open(context, name);
    progress_ = context.state<std::vector<std::int64_t>>(name + ":progress");
    watermark_ = spec_.by_count ? 0 : -widest;
    if (const auto saved = progress_.get(); !saved.empty()) watermark_ = saved[0];
    closed_until_ = watermark_;
    if (!spec_.by_count)
      context.tick_every(Windowing::Duration(std::min<std::int64_t>(spec_.slide, 100)));
    if (by_event_time()) late_ = context.counter("late");
  }

  void execute(const Tuple& input, Collector& out) final {
    if (spec_.by_count) {
      store_.add(watermark_++, input);
    } else if (!by_event_time()) {
      store_.add(watermark_ = std::max(watermark_, wall_time()), input);
    } else {
      add_by_event_time(input, out);
    }
    close_until(watermark_, out);
  }

  void tick(Collector& out) final {
    if (spec_.by_count) return;
    if (by_event_time()) {
      mark_idle_inputs();
      advance_watermark();
    } else if (!store_.empty()) {
      watermark_ = std::max(watermark_, wall_time());
    }
    close_until(watermark_, out);
  }

  void finish(Collector& out) final { close_until(std::numeric_limits<std::int64_t>::max(), out); }
  void snapshot(std::uint64_t /*checkpoint*/) final { progress_.set({watermark_}); }

 private:
  using Clock = std::chrono::steady_clock;
  /// Sums of a few times within this do not overflow.
  static constexpr std::int64_t widest = std::int64_t{1} << 60;

  struct Input {
    std::string component;
    std::size_t task;
    std::int64_t latest = -widest;
    bool heard = false;  ///< since the last tick
    bool idle = false;
    Clock::time_point last_heard;
  };

  static std::int64_t wall_time() {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return std::chrono::duration_cast<Windowing::Duration>(now).count();
  }

  bool by_event_time() const { return !spec_.time_field.empty(); }

  /// Windows end at multiples of the slide.
  std::int64_t first_end_after(std::int64_t time) const {
    return time - (time % spec_.slide + spec_.slide) % spec_.slide + spec_.slide;
  }

  void add_by_event_time(const Tuple& input, Collector& out) {
    const auto time = input.get<std::int64_t>(spec_.time_field);
    if (time <= -widest || time >= widest)
      throw Error("the time " + std::to_string(time) + " is out of range");
    if (first_end_after(time) <= watermark_) {
      pass_on_late(input, out);
    } else {
      store_.add(time, input);
    }
    auto from = std::find_if(inputs_.begin(), inputs_.end(), [&](const Input& it) {
      return it.task == input.source_task() && it.component == input.source_component();
    });
    if (from == inputs_.end()) {
      from = inputs_.insert(
          from,
          {std::string(input.source_component()), input.source_task(), time, true, false, {}});
    }
    from->latest = std::max(from->latest, time);
    from->heard = true;
    from->idle = false;
    advance_watermark();
  }

  void pass_on_late(const Tuple& input, Collector& out) {
    late_.add();
    if (!late_is_taken_) {
      try {
        late_is_taken_ = out.subscribed("late");
      } catch (const Error&) {
        late_is_taken_ = false;
      }
      if (!*late_is_taken_) {
        context_->log().warn("late tuples are dropped, since no bolt takes the stream \"late\"");
      }
    }
    if (*late_is_taken_) out.stream("late").forward(input);
  }

  void mark_idle_inputs() {
    const Clock::time_point now = Clock::now();
    if (!started_) started_ = now;
    unheard_are_idle_ = now - *started_ >= spec_.idle;
    for (Input& input : inputs_) {
      if (std::exchange(input.heard, false)) input.last_heard = now;
      input.idle = now - input.last_heard >= spec_.idle;
    }
  }

  void advance_watermark() {
    if (inputs_.empty() || (inputs_.size() < context_->raw().input_tasks && !unheard_are_idle_))
      return;
    std::int64_t slowest = widest;
    std::int64_t fastest = -widest;
    for (const Input& input : inputs_) {
      if (!input.idle) slowest = std::min(slowest, input.latest);
      fastest = std::max(fastest, input.latest);
    }
    watermark_ = std::max(watermark_, std::min(slowest, fastest) - spec_.lag.count());
  }

  void close_until(std::int64_t time, Collector& out) {
    while (!store_.empty() && !failed_) {
      const std::int64_t end = first_end_after(std::max(closed_until_, store_.first_time()));
      if (end > time) break;
      try {
        Collector results = out.from_state();
        const Window window = store_.between(end - spec_.length, end);
        if (window.size() > 0) execute_window(window, results);
      } catch (const std::exception& error) {
        failed_ = true;
        context_->fail_topology(std::string("execute_window: ") + error.what());
      }
      closed_until_ = end;
      store_.drop_before(end + spec_.slide - spec_.length);
    }
  }

  Context* context_ = nullptr;
  Windowing spec_;
  WindowStore store_;
  State<std::vector<std::int64_t>> progress_;
  std::int64_t watermark_ = 0;  ///< for a window by count, the number of tuples so far
  std::int64_t closed_until_ = 0;
  std::vector<Input> inputs_;
  std::optional<Clock::time_point> started_;
  bool unheard_are_idle_ = false;
  std::optional<bool> late_is_taken_;
  Counter late_;
  bool failed_ = false;
};

}  // namespace sdk1
}  // namespace bulkhead
