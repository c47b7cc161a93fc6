// The bound on open roots, against models of what lies behind a spout that always has more.
#include "daemon/engine/acking/in_flight_limit.hpp"

#include <functional>
#include <random>
#include <set>

#include "tests/support/catch.hpp"

namespace bulkhead::engine {
namespace {

using Milliseconds = std::int64_t;

struct OpenRoots {
  std::size_t least = SIZE_MAX;
  std::size_t most = 0;
};

/// How many are open between two times. `closes_at` is asked once for each root that opens.
OpenRoots open_roots_behind(const std::function<Milliseconds(Milliseconds now)>& closes_at,
                            Milliseconds from = 120'000, Milliseconds to = 180'000) {
  InFlightLimit limit(1024);
  std::multiset<Milliseconds> open;
  std::uint64_t closed = 0;
  OpenRoots seen;
  for (Milliseconds now = 0; now < to; now += 10) {
    for (; !open.empty() && *open.begin() <= now; ++closed) open.erase(open.begin());
    while (open.size() < limit.get()) open.insert(closes_at(now));
    limit.update(Instant(std::chrono::hours(1) + std::chrono::milliseconds(now)), open.size(),
                 closed);
    if (now < from) continue;
    seen = {std::min(seen.least, open.size()), std::max(seen.most, open.size())};
  }
  return seen;
}

TEST_CASE(
    "before a queue, open roots are few enough to drain and enough to keep its servers busy") {
  const Milliseconds each = GENERATE(20, 200, 1000);
  const std::size_t servers = GENERATE(1, 8);
  CAPTURE(each, servers);
  std::vector<Milliseconds> free_at(servers);
  const OpenRoots open = open_roots_behind([&](Milliseconds now) {
    Milliseconds& server = *std::ranges::min_element(free_at);
    server = std::max(server, now) + each;
    return server;
  });
  CHECK(open.most * each / servers <= 5000);
  CHECK(open.least >= servers);
}

TEST_CASE("acks that a slow bolt passes on late now and then do not raise the bound") {
  const Milliseconds each = GENERATE(500, 1000);
  std::mt19937 random(GENERATE(range(1, 11)));
  CAPTURE(each);
  Milliseconds free_at = 0;
  const OpenRoots open = open_roots_behind(
      [&](Milliseconds now) {
        free_at = std::max(free_at, now) + each;
        return random() % 4 == 0 ? free_at + each : free_at;
      },
      180'000, 900'000);
  CHECK(open.most * each <= 4000);
}

TEST_CASE("before a service that is slow however few roots there are, the bound is the setting") {
  const Milliseconds latency = GENERATE(300, 700, 1500, 3000);
  std::mt19937 random(GENERATE(1, 2, 3));
  CAPTURE(latency);
  const OpenRoots open = open_roots_behind([&](Milliseconds now) {
    return now + latency * static_cast<Milliseconds>(700 + random() % 600) / 1000;
  });
  CHECK(open.least == 1024);
}

}  // namespace
}  // namespace bulkhead::engine
