// The part of a task that runs only while a call is timed or its component is tapped.
#include "daemon/engine/task.hpp"

namespace bulkhead::engine {

void Task::tend_observation() {
  is_observed_ = is_tapped_ = control_.taps[id_.vertex].load(std::memory_order_relaxed) > 0;
  // The stride that suits a busy second would leave a quiet minute without a sample.
  stopwatch_.hurry_unless_since(is_tapped_ ? Clock::time_point::max()
                                           : lane_.now() - std::chrono::milliseconds(10));
}

void Task::start_timing() {
  is_observed_ = true;
  stopwatch_.start();
}

void Task::stop_timing() {
  stopwatch_.stop();
  is_observed_ = is_tapped_;
  if (is_tapped_) stopwatch_.hurry_unless_since(Clock::time_point::max());
}

void Task::offer_to_tap(const bh_stream& stream, const bh_value* values, bool is_input) {
  is_tapped_ = control_.taps[id_.vertex].fetch_sub(1, std::memory_order_relaxed) > 0;
  if (is_tapped_) control_.surroundings.tapped(id_, stream, {values, stream.field_count}, is_input);
}

void Task::send_observed(const Outgoing& tuple, Links links) {
  const bool is_timed = stopwatch_.is_running();
  if (is_timed) stopwatch_.pause();
  if (is_tapped_) offer_to_tap(*outputs_[tuple.stream].stream, tuple.values.data(), false);
  is_observed_ = false;
  const auto go_on = [&] {
    is_observed_ = is_timed || is_tapped_;
    if (is_timed) stopwatch_.resume();
  };
  try {
    send(tuple, links);
  } catch (const std::exception&) {
    go_on();
    throw;
  }
  go_on();
}

}  // namespace bulkhead::engine
