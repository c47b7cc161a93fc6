#include <random>
#include <thread>

#include "daemon/engine/state/memory_backend.hpp"
#include "daemon/engine/state/state_store.hpp"
#include "tests/support/catch.hpp"
#include "wrappers/host/component.hpp"

namespace bulkhead::engine {
namespace {

bh_value integer(std::int64_t number) { return {BH_INTEGER, 0, {number}}; }
bh_value real(double number) { return {BH_DOUBLE, 0, {.real = number}}; }
bh_value string(std::string_view text) {
  return {BH_STRING, static_cast<std::uint32_t>(text.size()), {.data = host::text(text).data}};
}
std::string text_of(const bh_value& value) { return {value.as.data, value.count}; }

constexpr std::array<std::size_t, 1> first{0};
std::uint64_t hash(const bh_value& value) { return hash_key(&value, first); }

TEST_CASE("the hash of a key never changes") {
  CHECK(hash(integer(42)) == 0x3898bb5f94862047U);
  CHECK(hash(string("abc")) == 0x8173223a71bc58eeU);
  CHECK(hash(string("hello, world!")) == 0x2fda28ea0c8ea19cU);
}

TEST_CASE("a text is hashed as words of eight bytes, the last padded with zeros") {
  for (std::string text; text.size() < 40; text += static_cast<char>(200 - 3 * text.size())) {
    std::uint64_t expected = mix(0x243f6a8885a308d3, BH_STRING | text.size() << 32);
    for (std::size_t at = 0; at < text.size(); at += 8) {
      std::uint64_t word = 0;
      text.copy(reinterpret_cast<char*>(&word), 8, at);
      expected = mix(expected, word);
    }
    CHECK(hash(string(text)) == mix(expected, 0));
    if (text.empty() || text.size() > 8) continue;
    CHECK(hash_short_key(head_of(string(text)), load_tail(text.data(), text.size())) ==
          mix(expected, 0));
  }
}

TEST_CASE("keys are equal by type and value") {
  CHECK(hash(real(-0.0)) == hash(real(0.0)));
  CHECK(same_value(real(-0.0), real(0.0)));
  CHECK_FALSE(same_value(integer(1), real(1)));
  for (std::string text = "a"; text.size() < 12; text += 'a') {
    CHECK(same_value(string(text), string(std::string(text))));
    for (std::size_t at = 0; at < text.size(); ++at)
      CHECK_FALSE(same_value(string(text), string(std::string(text).replace(at, 1, "b"))));
  }
  CHECK(hash(string({"a\0", 2})) != hash(string("a")));
}

TEST_CASE("a compact key keeps its values, has their hash, and matches no other key") {
  const bh_value inner = string("nested");
  const std::vector<bh_value> keys{{},
                                   integer(0),
                                   integer('a'),
                                   {BH_BOOL, 0, {0}},
                                   string(""),
                                   string("a"),
                                   string({"a\0", 2}),
                                   {BH_BYTES, 1, {.data = "a"}},
                                   string("12345678"),
                                   string("123456789"),
                                   {BH_LIST, 1, {.items = &inner}}};
  for (const bh_value& key : keys) {
    const CompactKey::Probe probe({&key, first});
    CHECK(probe.hash == hash_key(&key, first));
    const CompactKey stored(probe);
    bh_value spare{};
    CHECK(same_value(stored.values(1, spare)[0], key));
    for (const bh_value& other : keys)
      CHECK(stored.matches(CompactKey::Probe({&other, first})) == (&other == &key));
  }
}

TEST_CASE("consecutive numbers and similar words spread evenly over tasks") {
  std::array<int, 3> numbers{};
  std::array<int, 3> words{};
  for (int i = 0; i < 30'000; ++i) {
    ++numbers.at(task_for(hash(integer(i)), 3));
    ++words.at(task_for(hash(string("user-" + std::to_string(i))), 3));
  }
  for (int task = 0; task < 3; ++task) {
    CHECK(std::abs(numbers[task] - 10'000) < 400);
    CHECK(std::abs(words[task] - 10'000) < 400);
  }
}

TEST_CASE("a copy of nested values owns all that it points to") {
  auto text = std::make_unique<std::string>("a string too long to be stored inline");
  const std::array pair{string(*text), integer(2)};
  const bh_value map{BH_MAP, 1, {.items = pair.data()}};
  const bh_value list{BH_LIST, 1, {.items = &map}};
  const OwnedValues copy({&list, 1});
  CHECK(same_value(*copy.data(), list));
  text->assign(text->size(), 'x');
  CHECK(text_of(copy.data()->as.items[0].as.items[0]) == "a string too long to be stored inline");
}

TEST_CASE("a value is overwritten in place only if it has the same layout, and does not overlap") {
  const std::array inner{integer(1), string("first")};
  const std::array outer{bh_value{BH_LIST, 2, {.items = inner.data()}}, string("other")};
  OwnedValue owned({BH_LIST, 2, {.items = outer.data()}});
  const auto overwrites = [&](bh_value number, bh_value text, bh_value last) {
    const std::array new_inner{number, text};
    const std::array new_outer{bh_value{BH_LIST, 2, {.items = new_inner.data()}}, last};
    const bh_value value{BH_LIST, 2, {.items = new_outer.data()}};
    const OwnedValue before(owned.get());
    const bool has_done = owned.overwrite(value);
    CHECK(same_value(owned.get(), has_done ? value : before.get()));
    return has_done;
  };
  CHECK(overwrites({}, string("12345"), string("abcde")));
  CHECK_FALSE(overwrites({}, string("123456"), string("abcde")));
  CHECK_FALSE(overwrites(string(""), string("12345"), string("abcde")));
  const bh_value* stored = owned.get().as.items;
  CHECK_FALSE(overwrites({}, stored[1], stored[0].as.items[1]));
  CHECK_FALSE(owned.overwrite(integer(1)));
}

TEST_CASE("a value that holds itself is refused") {
  bh_value list{BH_LIST, 1, {}};
  list.as.items = &list;
  CHECK_THROWS_WITH(flat_size({&list, 1}), has("nested over 64 levels"));
}

TEST_CASE("a value is gone after its time to live, and then its memory is") {
  const bh_text field = host::text("key");
  const bh_stream shape{sizeof shape, 1, &field, {}, {}};
  const bh_value key = integer(1);
  const InputTuple input{{.values = &key}, first};
  CurrentKey current;
  current.set(input);
  StateStore store(memory_backend(), {}, &shape, false);
  store.use_key(current);
  host::State& state =
      store.open({sizeof(bh_state_spec), BH_KEYED_STATE, host::text("s"), {}, 100});
  for (const std::uint64_t now : {0, 60}) {
    store.ledger.now = now;
    state.set(integer(5));
  }
  store.ledger.now = 159;
  CHECK(state.get() != nullptr);
  store.ledger.now = 160;
  CHECK(state.get() == nullptr);
  store.sweep();
  CHECK(store.ledger.keys.get() + store.ledger.bytes.get() == 0);
}

TEST_CASE("keys that a batch has announced are found although it adds and erases them meanwhile") {
  const bh_text field = host::text("key");
  const bh_stream shape{sizeof shape, 1, &field, {}, {}};
  InputTuple input{{}, first};
  CurrentKey current;
  StateStore store(memory_backend(), {}, &shape, false);
  store.use_key(current);
  host::State& state = store.open({sizeof(bh_state_spec), BH_KEYED_STATE, host::text("s")});
  std::map<std::int64_t, std::int64_t> expected;
  std::mt19937 dice(24);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test repeats
  for (int batch = 0; batch < 300; ++batch) {
    std::array<std::int64_t, 64> numbers{};
    std::array<std::string, numbers.size()> texts;
    std::array<bh_value, numbers.size()> keys{};
    std::array<bh_row, numbers.size()> rows{};
    for (std::size_t i = 0; i < rows.size(); ++i) {
      // Integers, short texts and long texts. A row's padding may hold anything.
      const auto number = static_cast<std::int64_t>(dice() % 90);
      numbers[i] = number;
      texts[i] = std::to_string(number) + (number % 3 == 1 ? "" : " is a long key");
      const auto size = static_cast<std::uint32_t>(texts[i].size());
      texts[i].append(8, static_cast<char>(dice()));
      keys[i] =
          number % 3 == 0 ? integer(number) : bh_value{BH_STRING, size, {.data = texts[i].data()}};
      rows[i].values = &keys[i];
    }
    if (batch % 4 != 0) store.prefetch(current.probe_rows(rows, first));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      current.batch().current = &rows[i];
      input.tuple.values = &keys[i];
      current.set(input);
      const bh_value* found = state.get();
      REQUIRE((found != nullptr ? found->as.integer : 0) == expected[numbers[i]]);
      expected[numbers[i]] =
          dice() % 3 == 0 ? 0 : batch * 100 + std::ssize(rows) - static_cast<std::int64_t>(i);
      if (expected[numbers[i]] == 0) {
        state.erase();
      } else {
        state.set(integer(expected[numbers[i]]));
      }
    }
    current.forget_rows();
  }
}

TEST_CASE("every kind of value reads back from its bytes, and none from fewer") {
  const std::array pair{string("é"), real(-0.5)};
  const std::array items{bh_value{}, bh_value{BH_BOOL, 0, {1}}, integer(INT64_MIN), integer(300),
                         bh_value{BH_MAP, 1, {.items = pair.data()}}};
  const bh_value list{BH_LIST, items.size(), {.items = items.data()}};
  std::string bytes;
  put_value(bytes, list);
  CHECK(same_value(Decoder(bytes).value(), list));
  for (std::size_t size = 0; size < bytes.size(); ++size)
    CHECK_THROWS(Decoder({bytes.data(), size}).value());
}

TEST_CASE("keyed state behaves as a map does under random changes") {
  const bh_text field = host::text("key");
  const bh_stream shape{sizeof shape, 1, &field, {}, {}};
  InputTuple input{{}, first};
  CurrentKey current;
  StateStore store(memory_backend(), {}, &shape, false);
  store.use_key(current);
  host::State& state =
      store.open({sizeof(bh_state_spec), BH_KEYED_STATE, host::text("s"), host::text("string")});
  std::map<std::string, std::string> model;
  std::mt19937 random(1);
  for (std::uint64_t step = 0; step < 20'000; ++step) {
    const std::string key = std::to_string(random() % 700);
    const bh_value raw = string(key);
    input.tuple.values = &raw;
    current.set(input);
    if (random() % 3 == 0) {
      state.erase();
      model.erase(key);
    } else if (random() % 2 == 0) {
      state.set(string(model[key] = std::to_string(step)));
    }
    const bh_value* found = state.get();
    REQUIRE((found != nullptr ? text_of(*found) : "absent") ==
            (model.contains(key) ? model[key] : "absent"));
  }
  current.clear();
  std::map<std::string, std::string> walked;
  state.for_each([&](const bh_tuple& key, const bh_value& value) {
    return walked.emplace(text_of(key.values[0]), text_of(value)).second;
  });
  CHECK(walked == model);
  CHECK_THROWS_WITH(state.get(), has("offers only for_each"));
  CHECK_THROWS_WITH(
      store.open({sizeof(bh_state_spec), BH_KEYED_STATE, host::text("s"), host::text("integer")}),
      has("already open as keyed state of type string"));
}

using Model = std::map<std::int64_t, std::string>;

/// Returns how many operations there were.
std::size_t apply_operations(std::string_view operations, Model& model) {
  std::size_t count = 0;
  for (Decoder in(operations); !in.at_end(); ++count) {
    const bool is_erasure = in.number() == 0;
    in.number();
    const std::int64_t key = in.value().as.integer;
    if (is_erasure) {
      model.erase(key);
    } else {
      model[key] = text_of(in.value());
    }
  }
  return count;
}

TEST_CASE("a value that expires sooner than its saved one is erased in the next snapshot") {
  StateLedger ledger{.keeps_changes = true};
  const auto table = memory_backend().create_table({BH_TABLE_STATE, nullptr, nullptr, ledger});
  const bh_value key = integer(1);
  Model restored;
  const auto save = [&](bool full) {
    table->snapshot(full)->read([&](auto piece) { apply_operations(piece, restored); });
  };
  table->select(key);
  table->set(string("for ever"));
  save(true);
  table->set_time_to_live({10});
  table->set(string("briefly"));
  ledger.now = 10;
  table->sweep();
  save(false);
  CHECK(restored.empty());
}

TEST_CASE("a snapshot holds the table as it was, whatever changes while it is being read") {
  const unsigned seed = GENERATE(range(0U, 6U));
  const bool on_another_thread = seed % 2 == 0;
  CAPTURE(seed);
  std::mt19937 random(seed);
  StateLedger ledger{.keeps_changes = true};
  auto table = memory_backend().create_table({BH_TABLE_STATE, nullptr, nullptr, ledger});
  Model live;
  std::int64_t keys = 300;
  const auto change = [&](int times) {
    for (; times > 0; --times) {
      const bh_value key = integer(static_cast<std::int64_t>(random() % keys));
      table->select(key);
      if (random() % 4 == 0) {
        table->erase();
        live.erase(key.as.integer);
      } else {
        // Long enough for a snapshot to come in several pieces.
        live[key.as.integer] = std::to_string(random()) + std::string(2000, 'x');
        table->set(string(live[key.as.integer]));
      }
    }
  };
  Model restored;
  for (int round = 0; round < 12; ++round) {
    change(600);
    const bool full = round % 4 == 0;
    const Model expected(live.begin(), live.end());
    const auto snapshot = table->snapshot(full);
    if (full) restored.clear();
    std::size_t operations = 0;
    // So that the table also grows in the middle.
    keys += 250;
    if (on_another_thread) {
      const std::jthread reader([&] {
        snapshot->read([&](auto piece) { operations += apply_operations(piece, restored); });
      });
      change(600);
    } else {
      if (round == 11) table.reset();
      snapshot->read([&](auto piece) {
        operations += apply_operations(piece, restored);
        if (table) change(150);
      });
    }
    REQUIRE((restored == expected));
    if (full) CHECK(operations == expected.size());
  }
}

}  // namespace
}  // namespace bulkhead::engine
