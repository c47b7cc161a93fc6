// What a worker sends is checked once, whatever it is.
#include "daemon/protocol/wire.hpp"

#include "tests/support/catch.hpp"
#include "tests/support/mutation.hpp"

namespace bulkhead::protocol {
namespace {

TEST_CASE("each kind of event comes through the wire unchanged") {
  std::set<std::size_t> kinds;
  for (const Event& event : test::sample_events("t")) {
    const Event decoded = decode_event(encode(event));
    CHECK(decoded.body.index() == event.body.index());
    CHECK(encode(decoded) == encode(event));
    kinds.insert(event.body.index());
  }
  CHECK(kinds.size() == std::variant_size_v<Event::Body>);
}

TEST_CASE("an event of the wrong shape is refused, by a text that quotes none of it") {
  const auto [tag, body, complaint] = GENERATE(table<std::string, std::string, std::string>({
      {"swordfish", "{}", "its tag is unknown"},
      {"released", "{}", "\"leftovers\" is missing"},
      {"released", R"({"leftovers": -1})", "\"leftovers\" has a value of the wrong kind"},
      {"released", R"({"leftovers": 4294967296})", "wrong kind"},
      {"released", R"({"leftovers": 1e300})", "wrong kind"},
      {"released", R"({"leftovers": "swordfish"})", "wrong kind"},
      {"up", "swordfish", "not JSON"},
      {"up", std::string(100'000, '[') + std::string(100'000, ']'), "nested too deeply"},
      {"up", std::string(longest_event, ' ') + "{}", "too long"},
      {"log", R"({"level": "swordfish", "component": "", "task": 0, "text": ""})", "log level"},
      {"log", R"({"level": "info", "component": "a]\n", "task": 0, "text": ""})", "not valid"},
  }));
  const std::string line = R"({"topology": "t", "tag": ")" + tag + R"(", "body": )" + body + '}';
  CHECK_THROWS_WITH(decode_event(line), has(complaint) && !has("swordfish"));
}

TEST_CASE("a fault may name a file that is not UTF-8, and must have a kind") {
  CHECK(decode_fault("{\"kind\":\"stuck\",\"frames\":[{\"file\":\"caf\xE9.so\"}]}").frames.size() ==
        1);
  CHECK_THROWS_AS(decode_fault("{}"), Malformed);
  CHECK_THROWS_AS(decode_fault(R"({"kind":"stuck","component":7})"), Malformed);
}

TEST_CASE("a mutated event is refused as malformed, or decodes to one that encodes again") {
  std::mt19937 random(17);
  const std::vector<Event> samples = test::sample_events("t");
  int refused = 0;
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    const std::string line = test::mutate(encode(samples[random() % samples.size()]), random);
    std::optional<Event> event;
    try {
      event = decode_event(line);
    } catch (const Malformed&) {
      ++refused;
      continue;
    }
    ++accepted;
    REQUIRE(encode(decode_event(encode(*event))) == encode(*event));
  }
  CHECK((refused > 2500 && accepted > 100));
}

}  // namespace
}  // namespace bulkhead::protocol
