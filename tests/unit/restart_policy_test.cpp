// What follows when a job leaves its worker, and when a worker counts as frozen.
#include "daemon/protocol/json_codec.hpp"
#include "daemon/supervisor/attempt.hpp"
#include "daemon/supervisor/liveness.hpp"
#include "tests/support/catch.hpp"

namespace bulkhead::supervisor {
namespace {

using namespace std::chrono_literals;
using Action = RestartPolicy::Decision::Action;
using Cause = Departure::Cause;
using Retry = RestartPolicy::Retry;

TEST_CASE("the delay before a restart doubles up to its cap, and a healthy run resets it") {
  RestartPolicy policy(Retry::always, 4s, std::nullopt);
  for (const std::chrono::seconds delay : {4s, 8s, 16s, 30s, 30s})
    CHECK(policy.decide({Cause::failed, 59s}).delay == delay);
  for (int i = 0; i < 1000; ++i) REQUIRE(policy.decide({Cause::failed}).delay == 30s);
  CHECK(policy.decide({Cause::failed, 61s}).delay == 4s);
}

TEST_CASE("only a job's own failures count towards its restart limit") {
  RestartPolicy policy(Retry::always, 1s, 2);
  CHECK(policy.decide({Cause::failed}).action == Action::restart);
  CHECK_FALSE(policy.decide({Cause::evicted}).counts_as_failure);
  CHECK(policy.decide({Cause::failed, 1s, true}).action == Action::restart);
  CHECK(policy.decide({Cause::failed}).action == Action::fail_at_limit);
}

TEST_CASE("an outage is waited out with a growing delay, and uses up no restarts") {
  RestartPolicy policy(Retry::always, 10s, 1);
  for (const std::chrono::seconds delay : {10s, 20s, 30s, 30s}) {
    const auto decision = policy.decide({Cause::outage, 1s});
    CHECK((decision.action == Action::restart && decision.delay == delay));
  }
  CHECK(policy.decide({Cause::rewound, 1s}).delay == 0s);
  CHECK(policy.decide({Cause::outage, 1s}).delay == 10s);
}

TEST_CASE("a first start is not retried until it has come up, and a lasting fault never is") {
  RestartPolicy policy(Retry::once_up, 1s, std::nullopt);
  CHECK(policy.decide({Cause::failed}).action == Action::fail);
  CHECK(policy.decide({Cause::evicted}).action == Action::restart);
  policy.note_up();
  CHECK(policy.decide({Cause::failed, 1s}).action == Action::restart);
  CHECK(policy.decide({Cause::failed_for_good}).action == Action::fail);

  RestartPolicy foreground(Retry::never, 1s, std::nullopt);
  foreground.note_up();
  CHECK(foreground.decide({Cause::evicted, 1s}).action == Action::fail);
  CHECK(foreground.decide({Cause::rewound, 1s}).action == Action::restart);
}

TEST_CASE("two unexplained ends of a shared worker in a row send a job off alone") {
  RestartPolicy policy(Retry::always, 1s, std::nullopt);
  CHECK_FALSE(policy.note_unexplained_end(1s));
  CHECK_FALSE(policy.note_unexplained_end(61s));
  CHECK(policy.note_unexplained_end(1s));
}

TEST_CASE("an attempt's phases come in order, and the weightiest cause is why it has left") {
  using enum Attempt::Phase;
  const Attempt::Time start;
  Attempt attempt;
  CHECK_THROWS_AS(attempt.advance(running, start), protocol::Malformed);
  for (const auto phase : {queued, loading, opening, running}) attempt.advance(phase, start);
  CHECK(attempt.uptime(start + 3s) == 3s);
  for (const auto phase : {queued, loading, opening, running, released})
    CHECK_THROWS_AS(attempt.advance(phase, start), protocol::Malformed);

  CHECK(attempt.note_cause(Cause::evicted, {.text = "a neighbour"}));
  CHECK(attempt.note_cause(Cause::failed, {.text = "first"}));
  CHECK_FALSE(attempt.note_cause(Cause::failed, {.text = "second"}));
  CHECK_FALSE(attempt.note_cause(Cause::evicted));
  CHECK(attempt.problem().text == "first");
}

TEST_CASE("a worker without heartbeats is silent and then frozen, unless a debugger has it") {
  using enum Liveness::Verdict;
  Liveness liveness;
  const auto after = [&](int ticks, bool is_excused) {
    for (int i = 1; i < ticks; ++i) liveness.tick(is_excused);
    return liveness.tick(is_excused);
  };
  CHECK(after(4, false) == responsive);
  CHECK(after(10, false) == silent);
  liveness.take_heartbeat();
  CHECK(after(1, false) == responsive);
  CHECK(after(1000, true) == silent);
  CHECK(after(9, false) == silent);
  CHECK(after(1, false) == frozen);
}

}  // namespace
}  // namespace bulkhead::supervisor
