// How a thread shares itself between the inputs of a bolt, and when others see its emits.
#include "tests/support/catch.hpp"
#include "tests/unit/simulated_job.hpp"

namespace bulkhead::test {
namespace {

/// A bolt that calls it for each tuple stays behind, since the clock jumps only when all wait.
void let_spouts_catch_up(SimulatedJob& job, Self& bolt) {
  if (++bolt.count % 64 == 0) job.clock.sleep_for(std::chrono::microseconds(20));
}

TEST_CASE("a bolt that is behind takes the tracked tuples of its inputs in short turns") {
  constexpr std::int64_t count = 20'000;
  SimulatedJob job(config::Guarantee::at_least_once);
  job.uses_batches = GENERATE(false, true);
  CAPTURE(job.uses_batches);
  std::array<std::atomic<std::int64_t>, 2> emitted{};
  std::array<std::int64_t, 2> executed{};
  std::array<std::int64_t, 2> passed_over{};  // by how many of the other's, while it had a backlog
  std::int64_t most_passed_over = 0;
  for (const std::int64_t origin : {0, 1}) {
    job.add({.next_tuple = [&, origin](Self& self) {
      self.emit_tracked(self.count, {0, origin, self.count});
      emitted.at(origin) = ++self.count;
      return self.count < count ? host::Poll::more : host::Poll::done;
    }});
  }
  const auto note = [&](Self& self, const bh_tuple& input) {
    let_spouts_catch_up(job, self);
    const std::int64_t origin = fields_of(input)[1];
    const std::int64_t other = 1 - origin;
    ++executed.at(origin);
    passed_over.at(origin) = 0;
    if (emitted.at(other) - executed.at(other) > 300)
      most_passed_over = std::max(most_passed_over, ++passed_over.at(other));
  };
  job.add({.execute = note}).own_threads = true;
  job.connect(0, 2);
  job.connect(1, 2);
  job.run_to_end();
  CHECK(executed == std::array{count, count});
  CHECK(most_passed_over > 0);
  CHECK(most_passed_over <= 256);
}

TEST_CASE("a tracked input of a bolt that is behind keeps pace with an untracked one") {
  constexpr std::int64_t count = 20'000;
  SimulatedJob job(config::Guarantee::at_least_once);
  job.uses_batches = GENERATE(false, true);
  const std::int64_t doubled_every = GENERATE(20, 20'000);
  CAPTURE(job.uses_batches, doubled_every);
  const std::int64_t tracked = count + count / doubled_every;
  job.add({.next_tuple = [&](Self& self) {
    self.emit_tracked(self.count, {0, 0, 0});
    return ++self.count < count ? host::Poll::more : host::Poll::done;
  }});
  std::array<std::atomic<std::int64_t>, 2> executed{};
  job.add({.next_tuple =
               [&](Self& self) {
                 self.emit({0, 1, 0});
                 return executed[0] < tracked ? host::Poll::more : host::Poll::done;
               }})
      .own_threads = true;
  job.add({.execute = [&](Self& self, const bh_tuple& input) {
    self.emit(fields_of(input));
    if (++self.count % doubled_every == 0) self.emit(fields_of(input));
  }});
  std::int64_t untracked_meanwhile = 0;
  const auto note = [&](Self& self, const bh_tuple& input) {
    let_spouts_catch_up(job, self);
    const std::int64_t origin = fields_of(input)[1];
    ++executed.at(origin);
    if (origin == 0) untracked_meanwhile = executed[1];
  };
  job.add({.execute = note}).own_threads = true;
  job.connect(0, 2);
  job.connect(2, 3);
  job.connect(1, 3);
  job.run_to_end();
  CHECK(executed[0] == tracked);
  CHECK(untracked_meanwhile > count / 2);
  CHECK(untracked_meanwhile < 4 * count);
}

TEST_CASE("a spout fills the queue of a bolt that stands still, up to its limit and no further") {
  constexpr std::int64_t count = 100'000;
  constexpr std::int64_t limit = 10'000;
  const std::int64_t per_poll = GENERATE(1, 129);
  CAPTURE(per_poll);
  SimulatedJob job(config::Guarantee::at_least_once);
  job.options.settings.queue_bytes = 8 << 20;
  std::int64_t acked = 0;
  std::int64_t most_pending = 0;
  job.add({.next_tuple =
               [&](Self& self) {
                 for (std::int64_t i = 0; i < per_poll; ++i)
                   self.emit_tracked(self.count++, {0, 0, 0});
                 most_pending = std::max(most_pending, self.count - acked);
                 return self.count < count ? host::Poll::more : host::Poll::done;
               },
           .ack = [&](Self&, std::uint64_t) { ++acked; }})
      .max_pending = limit;
  const auto pause = [&](Self& self, const bh_tuple&) {
    if (++self.count % 20'000 == 0) job.clock.sleep_for(std::chrono::milliseconds(1));
  };
  job.add({.execute = pause}).own_threads = true;
  job.connect_in_chain();
  job.run_to_end();
  CHECK(most_pending >= limit);
  CHECK(most_pending < limit + per_poll);
}

TEST_CASE("a bolt on another thread gets tracked tuples before their spout's turn has ended") {
  // The first tuples let the batches of the queue grow. A burst follows when all are acked.
  constexpr std::int64_t before_burst = 20'000;
  constexpr std::int64_t burst = 600;
  SimulatedJob job(config::Guarantee::at_least_once);
  job.uses_batches = GENERATE(false, true);
  CAPTURE(job.uses_batches);
  job.options.settings.queue_bytes = 8 << 20;
  std::int64_t acked = 0;
  std::int64_t unseen = burst;
  std::atomic<std::int64_t> executed{0};
  const auto poll = [&](Self& self) {
    if (self.count == before_burst && acked < self.count) return host::Poll::idle;
    if (self.count == before_burst + burst) {
      job.clock.sleep_for(std::chrono::milliseconds(10));
      unseen = self.count - executed;
      return host::Poll::done;
    }
    self.emit_tracked(self.count++, {0, 0, 0});
    return host::Poll::more;
  };
  job.add({.next_tuple = poll, .ack = [&](Self&, std::uint64_t) { ++acked; }});
  job.add({.execute = [&](Self&, const bh_tuple&) { ++executed; }}).own_threads = true;
  job.connect_in_chain();
  job.run_to_end();
  CHECK(acked == before_burst + burst);
  CHECK(unseen < 400);
}

}  // namespace
}  // namespace bulkhead::test
