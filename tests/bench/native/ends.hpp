// The sources and sinks of timed runs. They log their times and sums at the end.
#pragma once

#include <sys/resource.h>

#include <bulkhead/bulkhead.hpp>

#include "outcome.hpp"

namespace bench {

using namespace bulkhead;

/// Each task emits `amount` values.
class Source : public Spout {
 protected:
  void open(Context& context) override {
    context.declare_rewinding();
    log_ = &context.log();
    amount_ = context.config().get<std::int64_t>("amount");
    tracked_ = context.config().get<bool>("tracked");
  }

  /// Several for each poll, as the peers' sources do.
  template <class Emit>
  Poll emit_each(Emit emit) {
    const std::int64_t end = std::min(sent_ + per_poll, amount_);
    for (std::int64_t at = std::exchange(sent_, end); at < end; ++at) emit(at);
    return sent_ == amount_ ? Poll::done : Poll::more;
  }

  template <class Make>
  Poll emit_next(SpoutCollector& out, Make make) {
    if (tracked_) return emit_each([&](std::int64_t at) { out.emit_tracked(at, make(at)); });
    return emit_each([&](std::int64_t at) { out.emit(make(at)); });
  }

 private:
  void activate() override { began_ = nanoseconds(); }
  void ack(std::uint64_t /*id*/) override { ++acked_; }
  void close() override {
    log_->info("began=" + std::to_string(began_) + " acked=" + std::to_string(acked_));
  }

  static constexpr std::int64_t per_poll = 256;

  const Log* log_ = nullptr;
  std::int64_t amount_ = 0;
  std::int64_t sent_ = 0;
  std::int64_t acked_ = 0;
  std::int64_t began_ = 0;
  bool tracked_ = false;
};

class Sink : public Bolt {
 protected:
  Outcome outcome_;

 private:
  void prepare(Context& context) override { log_ = &context.log(); }
  /// A flush follows the last tuple, so no tuple has to read the clock.
  void flush(Collector& /*out*/) override { ended_ = nanoseconds(); }
  void cleanup() override {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    log_->info(outcome_.report(ended_) + " peak=" + std::to_string(usage.ru_maxrss));
  }

  const Log* log_ = nullptr;
  std::int64_t ended_ = 0;
};

}  // namespace bench
