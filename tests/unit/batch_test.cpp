// A tuple in the middle of a batch must fare as it would alone.
#include <random>

#include "tests/support/catch.hpp"
#include "tests/unit/simulated_job.hpp"

namespace bulkhead::test {
namespace {

/// Whether the input has others before and after it in its call.
class MiddleFinder {
 public:
  bool is_in_middle(const Self& self) {
    const bh_row* row = self.batch->current;
    const bool follows = row != nullptr && std::exchange(next_, row + 1) == row;
    return follows && row + 1 != self.batch->end;
  }

 private:
  const bh_row* next_ = nullptr;
};

TEST_CASE("under exactly-once, only its own write makes a failure in a batch rewind") {
  const bool writes_first = GENERATE(false, true);
  const bool crosses_threads = GENERATE(false, true);
  CAPTURE(writes_first, crosses_threads);
  constexpr std::int64_t count = 3000;
  SimulatedJob job(config::Guarantee::exactly_once);
  Counts counted;
  MiddleFinder finder;
  bool has_failed = false;
  Behaviour counter = job.counter(counted, false);
  counter.execute = [&, write = counter.execute](Self& self, const bh_tuple& input) {
    const bool fails = finder.is_in_middle(self) && !std::exchange(has_failed, true);
    if (writes_first || !fails) write(self, input);
    if (fails) throw std::runtime_error("just once");
  };
  job.add(job.numbers([] { return count; }));
  job.add(counter).own_threads = crosses_threads;
  job.connect_in_chain();
  job.run_to_end();
  CHECK(has_failed);
  CHECK(job.runs == (writes_first ? 2 : 1));
  CHECK((counted == each_once(count)));
}

TEST_CASE("under exactly-once, a step has had an effect only on the tuples that it has kept back") {
  enum Reply : std::uint8_t { nothing, one_row, three_rows, through_host, replies };
  constexpr std::int64_t count = 1500;
  const std::int64_t parts = GENERATE(1, 2);
  const unsigned seed = GENERATE(range(0U, 30U));
  CAPTURE(parts, seed);
  std::mt19937 dice(seed);
  std::vector<Reply> plan(count * parts);
  for (Reply& reply : plan) reply = static_cast<Reply>(dice() % replies);
  const std::int64_t victim = count - 1 - static_cast<std::int64_t>(dice() % 500);

  SimulatedJob job(config::Guarantee::exactly_once);
  bool has_failed = false;
  job.add(job.numbers([] { return count; }));
  job.add({.execute = [parts](Self& self, const bh_tuple& input) {
    for (std::int64_t part = 0; part < parts; ++part) self.emit({0, fields_of(input)[1], part});
  }});
  job.add({.execute = [&](Self& self, const bh_tuple& input) {
    const Fields fields = fields_of(input);
    const Reply reply = plan[fields[1] * parts + fields[2]];
    if (reply == through_host) self.calls.emit(&self.handle, input.values, fields.size());
    for (int i = reply == three_rows ? 3 : int{reply == one_row}; i > 0; --i) self.emit(fields);
  }});
  // A sink's success is an effect, so both fail the victim. The second gets it last.
  job.add({.execute = [&](Self&, const bh_tuple& input) {
    if (fields_of(input)[1] == victim && !has_failed) throw std::runtime_error("just once");
  }});
  job.add({.execute = [&](Self&, const bh_tuple& input) {
    if (fields_of(input)[1] == victim && !std::exchange(has_failed, true))
      throw std::runtime_error("just once");
  }});
  for (std::size_t to = 1; to < 4; ++to) job.connect(to - 1, to);
  job.connect(0, 4);
  job.run_to_end();
  REQUIRE(has_failed);
  const bool was_kept_back =
      std::ranges::count(std::span(plan).subspan(victim * parts, parts), nothing) > 0;
  CHECK(job.runs == (was_kept_back ? 2 : 1));
}

TEST_CASE("a spout's call about a source sends nothing, so it never waits for another thread") {
  TestEngine test;
  std::int64_t executed = 0;
  std::int64_t calls_with_rows = 0;
  std::int64_t executed_in_calls = 0;
  test.add({.next_tuple = [&](Self& self) {
    self.emit_tracked(self.count, {0, self.count, 0});
    const std::int64_t before = executed;
    calls_with_rows += before <= self.count ? 1 : 0;
    self.spout().source_services().set_source_status(nullptr, BH_SOURCE_READING);
    self.spout().source_services().is_source_ahead(nullptr);
    executed_in_calls += executed - before;
    return ++self.count < 1000 ? host::Poll::more : host::Poll::done;
  }});
  test.add({.execute = [&](Self&, const bh_tuple&) { ++executed; }});
  test.connect_in_chain();
  test.run();
  CHECK(calls_with_rows > 0);
  CHECK(executed_in_calls == 0);
  CHECK(executed == 1000);
}

TEST_CASE(
    "a tuple that is held in a batch stays open alone, and its later emit is anchored to it") {
  constexpr std::int64_t count = 20'000;
  TestEngine test;
  MiddleFinder finder;
  std::int64_t held = -1;
  std::vector<std::int64_t> failed;
  std::int64_t acked = 0;
  test.add({.next_tuple =
                [&](Self& self) {
                  if (self.count == count) return host::Poll::done;
                  self.emit_tracked(self.count, {0, self.count, 0});
                  ++self.count;
                  return host::Poll::more;
                },
            .ack = [&](Self&, std::uint64_t) { ++acked; },
            .fail = [&](Self&, std::uint64_t id, const bh_failure&) { failed.push_back(id); }});
  test.add({.execute =
                [&](Self& self, const bh_tuple& input) {
                  if (!finder.is_in_middle(self) || held >= 0) {
                    self.emit(fields_of(input));
                    return;
                  }
                  held = fields_of(input)[1];
                  self.held.push_back(self.bolt().hold());
                },
            .flush =
                [&](Self& self) {
                  if (self.held.empty()) return;
                  self.emit_anchored_to_held({0, -1, 0});
                  self.held.back()->ack();
                  self.held.clear();
                }});
  test.add({.execute = [](Self&, const bh_tuple& input) {
    if (fields_of(input)[1] < 0) throw std::runtime_error("from the held one");
  }});
  test.connect_in_chain();
  test.run();
  REQUIRE(held >= 0);
  CHECK(failed == std::vector{held});
  CHECK(acked == count - 1);
}

TEST_CASE("a spout that waits for each ack is polled again at once, and not as an idle one") {
  SimulatedJob job(config::Guarantee::at_least_once);
  job.add({.next_tuple =
               [](Self& self) {
                 if (!self.unacked.empty()) return host::Poll::idle;
                 if (self.count == 10'000) return host::Poll::done;
                 self.unacked.insert(self.count);
                 self.emit_tracked(self.count++, {});
                 return host::Poll::more;
               },
           .ack = [](Self& self, std::uint64_t id) { self.unacked.erase(id); }});
  job.add({.execute = [](Self&, const bh_tuple&) {}});
  job.connect_in_chain();
  job.run_to_end();
  // One idle poll for each would take half a second.
  CHECK(job.clock.elapsed() < std::chrono::milliseconds(50));
}

TEST_CASE("an idle spout is polled when it has asked to be, or when it is woken") {
  using namespace std::chrono_literals;
  SimulatedJob job(config::Guarantee::at_least_once);
  std::vector<engine::Duration> polls;
  std::atomic<host::SpoutServices*> spout = nullptr;
  job.add({.next_tuple = [&](Self& self) {
    spout = &self.spout();
    polls.emplace_back(job.clock.elapsed());
    self.spout().poll_after(polls.size() == 1 ? 10s : 1h);
    return polls.size() == 3 ? host::Poll::done : host::Poll::idle;
  }});
  job.run_to_end([&] {
    job.clock.sleep_for(20s);
    spout.load()->wake();
  });
  REQUIRE(polls.size() == 3);
  CHECK((polls[1] >= 10s && polls[1] < 11s));
  CHECK((polls[2] >= 20s && polls[2] < 21s));
}

TEST_CASE("what another thread gives up while the topology rests gets into a checkpoint") {
  using namespace std::chrono_literals;
  SimulatedJob job(config::Guarantee::at_least_once);
  std::atomic<const host::Services*> services = nullptr;
  job.add({.next_tuple = [&](Self& self) {
    self.spout().poll_after(1h);
    return services.exchange(&self.handle.services) ? host::Poll::done : host::Poll::idle;
  }});
  int taken = 0;
  job.run_to_end([&] {
    job.clock.sleep_for(20s);
    const int before = job.checkpoints;
    services.load()->stream->give_up("a record");
    job.clock.sleep_for(20s);
    taken = job.checkpoints - before;
    services.load()->spout->wake();
  });
  CHECK(taken == 1);
}

}  // namespace
}  // namespace bulkhead::test
