#include <random>

#include "daemon/engine/state/memory_backend.hpp"
#include "daemon/engine/state/state_store.hpp"
#include "tests/support/catch.hpp"
#include "wrappers/host/component.hpp"

namespace sorted_state_test {

using namespace bulkhead;
using namespace bulkhead::engine;
using operators::integer_value;

/// The states of a task whose key is one integer.
class KeyedStore {
 public:
  KeyedStore() { states.use_key(current_); }

  void use(std::int64_t key, std::int64_t time = BH_NO_TIME) {
    key_ = integer_value(key);
    input_.tuple.time = time;
    current_.set(input_);
  }

 private:
  bh_text field_ = host::text("key");
  bh_stream shape_{sizeof shape_, 1, &field_, {}, {}};
  bh_value key_{};
  std::size_t position_ = 0;
  InputTuple input_{{.values = &key_}, {&position_, 1}};
  CurrentKey current_;

 public:
  StateStore states{memory_backend(), {}, &shape_, false};
};

TEST_CASE("values are ordered by type, and then as people expect") {
  const auto real = [](double number) { return bh_value{BH_DOUBLE, 0, {.real = number}}; };
  const auto text = [](std::string_view it) {
    return bh_value{
        BH_STRING, static_cast<std::uint32_t>(it.size()), {.data = host::text(it).data}};
  };
  const std::array items{integer_value(1), integer_value(2)};
  const std::vector<bh_value> ascending{{},
                                        integer_value(INT64_MIN),
                                        integer_value(-1),
                                        integer_value(256),
                                        real(-2.5),
                                        real(-1),
                                        real(0),
                                        real(1e-300),
                                        text(""),
                                        text("a"),
                                        text("ab"),
                                        text("é"),
                                        operators::list_value(items.data(), 1),
                                        operators::list_value(items.data(), 2),
                                        operators::list_value(&items[1], 1)};
  for (std::size_t a = 0; a < ascending.size(); ++a) {
    for (std::size_t b = 0; b < ascending.size(); ++b)
      REQUIRE((operators::compare(ascending[a], ascending[b]) <=> 0) == (a <=> b));
  }
  CHECK(operators::compare(real(-0.0), real(0)) == 0);
}

TEST_CASE("a sorted table behaves as a map for each key does") {
  KeyedStore store;
  SortedTable& table = store.states.open_sorted({.name = host::text("map")});
  std::map<std::int64_t, std::map<std::int64_t, std::int64_t>> models;
  std::mt19937 random(1);
  for (std::int64_t step = 0; step < 20'000; ++step) {
    const std::int64_t key = random() % 20;
    store.use(key);
    auto& model = models[key];
    const bh_value subkey = integer_value(static_cast<std::int64_t>(random() % 30) - 15);
    if (random() % 2 == 0) {
      table.erase(subkey);
      model.erase(subkey.as.integer);
    } else {
      table.set(subkey, integer_value(step));
      model[subkey.as.integer] = step;
    }
    const bh_value from = integer_value(static_cast<std::int64_t>(random() % 34) - 17);
    REQUIRE((table.get(from) != nullptr) == model.contains(from.as.integer));
    const std::uint32_t direction = random() % 4;
    const bool is_open_ended = random() % 4 == 0;
    const bool is_forward = direction == BH_AT_OR_AFTER || direction == BH_AFTER;
    const bool may_equal = direction == BH_AT_OR_AFTER || direction == BH_AT_OR_BEFORE;
    std::optional<std::pair<std::int64_t, std::int64_t>> expected;
    for (const auto& [place, value] : model) {
      const bool fits =
          is_open_ended ||
          (place == from.as.integer ? may_equal : (place > from.as.integer) == is_forward);
      if (fits && !(is_forward && expected)) expected = {place, value};
    }
    std::optional<std::pair<std::int64_t, std::int64_t>> found;
    if (const auto entry = table.seek(is_open_ended ? nullptr : &from, direction))
      found = {entry->subkey.as.integer, entry->value.as.integer};
    REQUIRE((found == expected));
  }
}

TEST_CASE("a long map stays in order while it grows and shrinks at either end or anywhere") {
  const bool has_texts = GENERATE(false, true);
  KeyedStore store;
  SortedTable& table = store.states.open_sorted({.name = host::text("map")});
  store.use(1);
  std::string text;
  const auto subkey = [&](std::int64_t number) {
    text = std::to_string(1'000'000 + number);
    return has_texts ? bh_value{BH_STRING, 7, {.data = text.data()}} : integer_value(number);
  };
  const auto found = [&](const bh_value* from, std::uint32_t direction) {
    const auto entry = table.seek(from, direction);
    if (entry) REQUIRE(same_value(entry->subkey, subkey(entry->value.as.items[0].as.integer)));
    return entry ? entry->value.as.items[0].as.integer : -1;
  };
  std::set<std::int64_t> model;
  std::mt19937 random(2);
  for (int step = 0; step < 72'000; ++step) {
    // Each way to grow meets each way to shrink.
    const int phase = step / 2000;
    const bool grows = (phase % 2 == 0) == (random() % 8 != 0);
    const int way = phase % 2 == 0 ? phase / 6 % 3 : phase / 2 % 3;
    std::int64_t number = 500'000 + static_cast<std::int64_t>(random() % 3000);
    if (!model.empty() && way == 0) number = *model.begin() - (grows ? 2 : 0);
    if (!model.empty() && way == 1) number = *model.rbegin() + (grows ? 2 : 0);
    if (grows) {
      const bh_value item = integer_value(number);
      table.set(subkey(number), operators::list_value(&item, 1));
      model.insert(number);
    } else if (const auto next = model.lower_bound(number); next != model.end()) {
      table.erase(subkey(*next));
      model.erase(next);
    }
    REQUIRE(table.size() == model.size());
    number += static_cast<std::int64_t>(random() % 81) - 40;
    const auto at = [&](auto it) { return it != model.end() ? *it : -1; };
    const auto before = [&](auto it) { return it != model.begin() ? *std::prev(it) : -1; };
    const std::array expected{at(model.lower_bound(number)), at(model.upper_bound(number)),
                              before(model.upper_bound(number)), before(model.lower_bound(number))};
    for (const auto direction : {BH_AT_OR_AFTER, BH_AFTER, BH_AT_OR_BEFORE, BH_BEFORE}) {
      const bh_value from = subkey(number);
      REQUIRE(found(&from, direction) == expected.at(direction));
    }
    REQUIRE(found(nullptr, BH_AFTER) == at(model.begin()));
    REQUIRE(found(nullptr, BH_BEFORE) == before(model.end()));
  }
}

TEST_CASE("a malformed value leaves a map as it was") {
  KeyedStore store;
  SortedTable& table = store.states.open_sorted({.name = host::text("map")});
  store.use(1);
  const bh_value malformed{99};
  CHECK_THROWS(table.set(integer_value(1), malformed));
  CHECK_THROWS(table.set(malformed, integer_value(1)));
  CHECK(table.size() == 0);
  CHECK(store.states.ledger.bytes.get() == 0);
  store.use(2);
  table.set(integer_value(1), integer_value(7));
  table.erase(integer_value(1));
  CHECK(store.states.ledger.bytes.get() == 0);
}

TEST_CASE("an entry's time to live can go by event time, from the time of its input") {
  KeyedStore store;
  SortedTable& table = store.states.open_sorted(
      {.name = host::text("map"), .time_to_live = 100, .flags = BH_STATE_BY_EVENT_TIME});
  store.states.ledger.now = 1'000'000;
  store.use(1, 500);
  table.set(integer_value(1), {});
  store.use(1, 520);
  table.set(integer_value(2), {});
  store.states.ledger.event_time = 599;
  CHECK(table.get(integer_value(1)) != nullptr);
  store.states.ledger.event_time = 600;
  CHECK(table.seek(nullptr, BH_AFTER).value_or(SortedTable::Entry{}).subkey.as.integer == 2);
  store.states.ledger.event_time = 620;
  store.states.sweep();
  CHECK(store.states.ledger.keys.get() + store.states.ledger.bytes.get() == 0);
}

TEST_CASE("there is one timer for each key, time and tag, and they come in order of time") {
  KeyedStore store;
  TimerTable& table = store.states.open_timers("timers", "");
  std::set<std::array<std::int64_t, 3>> model;
  std::mt19937 random(2);
  for (int step = 0; step < 5000; ++step) {
    const std::array<std::int64_t, 3> timer{static_cast<std::int64_t>(random() % 40) - 20,
                                            static_cast<std::int64_t>(random() % 2),
                                            static_cast<std::int64_t>(random() % 10)};
    store.use(timer[2]);
    if (random() % 3 == 0) {
      table.cancel(timer[0], timer[1]);
      model.erase(timer);
    } else {
      table.set(timer[0], timer[1]);
      model.insert(timer);
    }
    if (random() % 4 != 0 || model.empty()) continue;
    const auto [time, tag, key] = *model.begin();
    REQUIRE(table.first_time() == time);
    const TimerTable::Timer taken = table.take_first();
    REQUIRE((taken.time == time && taken.tag == tag));
    REQUIRE(model.erase({time, tag, taken.key[0].as.integer}) == 1);
  }
  CHECK(table.size() == model.size());
}

}  // namespace sorted_state_test
