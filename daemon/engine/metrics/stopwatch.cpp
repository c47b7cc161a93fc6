#include "daemon/engine/metrics/stopwatch.hpp"

namespace bulkhead::engine {
namespace {

constexpr std::chrono::milliseconds sample_period{1};
constexpr std::int64_t longest_stride = 1 << 16;

/// Reading the clock takes longer than many a bolt does.
Duration cost_of_reading(Clock& clock) {
  std::array<Duration, 15> gaps{};
  for (Duration& gap : gaps) {
    const Instant first = clock.now();
    gap = clock.now() - first;
  }
  std::ranges::sort(gaps);
  return gaps[gaps.size() / 2];
}

}  // namespace

Stopwatch::Stopwatch(Clock& clock) : clock_(clock), cost_of_reading_(cost_of_reading(clock)) {}

void Stopwatch::start() {
  own_ = {};
  resume();
}

void Stopwatch::resume() {
  running_ = true;
  since_ = clock_.now();
}

void Stopwatch::pause() {
  const Duration stretch = clock_.now() - since_;
  own_ += std::max(Duration{}, stretch - cost_of_reading_);
  running_ = false;
}

void Stopwatch::stop() {
  pause();
  const Instant now = clock_.now();
  const Duration elapsed = std::max(Duration(1), now - last_);
  last_ = now;

  std::size_t bucket = 0;
  for (std::int64_t end = 100; own_.count() > end && bucket + 1 < samples_.size(); end *= 10)
    ++bucket;
  samples_[bucket].add();
  sampled_.add(own_.count());

  const std::int64_t most = std::min(longest_stride, 2 * std::int64_t{stride_} + 1);
  stride_ = std::clamp<std::int64_t>(sample_period * stride_ / elapsed, 1, most);
  countdown_ = stride_;
}

void Stopwatch::add_to(Timings& total) const {
  for (std::size_t i = 0; i < samples_.size(); ++i) total.samples[i] += samples_[i].get();
  total.sampled_nanoseconds += sampled_.get();
}

}  // namespace bulkhead::engine
