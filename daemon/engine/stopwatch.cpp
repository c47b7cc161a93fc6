#include "daemon/engine/stopwatch.hpp"

#include <algorithm>

namespace bulkhead::engine {
namespace {

constexpr std::chrono::milliseconds sample_period{1};
constexpr std::int64_t longest_stride = 1 << 16;

/// Reading the clock takes longer than many a bolt does.
Clock::duration cost_of_reading() {
  static const Clock::duration cost = [] {
    std::array<Clock::duration, 15> gaps{};
    for (Clock::duration& gap : gaps) {
      const Clock::time_point first = Clock::now();
      gap = Clock::now() - first;
    }
    std::ranges::sort(gaps);
    return gaps[gaps.size() / 2];
  }();
  return cost;
}

}  // namespace

void Stopwatch::start() {
  own_ = {};
  resume();
}

void Stopwatch::resume() {
  running_ = true;
  since_ = Clock::now();
}

void Stopwatch::pause() {
  const Clock::duration stretch = Clock::now() - since_;
  own_ += std::max(Clock::duration{}, stretch - cost_of_reading());
  running_ = false;
}

void Stopwatch::stop() {
  pause();
  const Clock::time_point now = Clock::now();
  const Clock::duration elapsed = std::max(Clock::duration(1), now - last_);
  last_ = now;

  std::size_t bucket = 0;
  for (std::int64_t end = 100; own_.count() > end && bucket + 1 < samples_.size(); end *= 10)
    ++bucket;
  samples_[bucket].add();
  sampled_.add(own_.count());
  // One call that was preempted does not make all those that it stands for slow.
  busy_.add(std::min(own_ * stride_, elapsed).count());

  const std::int64_t most = std::min(longest_stride, 2 * std::int64_t{stride_} + 1);
  stride_ = countdown_ = std::clamp<std::int64_t>(sample_period * stride_ / elapsed, 1, most);
}

void Stopwatch::add_to(Timings& total) const {
  for (std::size_t i = 0; i < samples_.size(); ++i) total.samples[i] += samples_[i].get();
  total.sampled_nanoseconds += sampled_.get();
  total.busy_nanoseconds += busy_.get();
}

}  // namespace bulkhead::engine
