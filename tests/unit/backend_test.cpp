// What every state backend must do, checked against a model through checkpoints and crashes.
#include <deque>
#include <random>

#include "daemon/engine/checkpoint/restore.hpp"
#include "daemon/engine/disk/row_keys.hpp"
#include "daemon/engine/disk/state_storage.hpp"
#include "daemon/storage/checkpoint_files.hpp"
#include "daemon/storage/savepoint_file.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/test_disk.hpp"

namespace backend_test {

using namespace bulkhead;
using namespace bulkhead::engine;
using operators::integer_value;

bh_value text_value(std::string_view text) {
  return {BH_STRING, static_cast<std::uint32_t>(text.size()), {.data = host::text(text).data}};
}

std::optional<std::string> text_in(const bh_value* value) {
  if (value == nullptr) return std::nullopt;
  return std::string(value->as.data, value->count);
}

/// One run of a component whose key is an integer, on the checkpoints of a folder.
class Run {
 public:
  struct Task {
    StateStore states;
    host::State* keyed = nullptr;
    host::State* table = nullptr;
    SortedTable* sorted = nullptr;
    TimerTable* timers = nullptr;

    Task(StateBackend& backend, StateDescriptor owner, const bh_stream* shape)
        : states(backend, std::move(owner), shape, false) {}
  };

  Run(test::TestDisk& disk, const std::string& backend, std::size_t parallelism,
      std::uint64_t time_to_live = 0)
      : files_(disk.folder.path(), [](const std::string&) {}),
        storage_(disk.store.get(), backend == "disk" ? &disk.budget : nullptr, control_, log_) {
    RestoreTarget target{.database = storage_.database(), .keeps_state_on_disk = backend == "disk"};
    for (std::size_t i = 0; i < parallelism; ++i) {
      Task& task =
          tasks.emplace_back(storage_.backend(), StateDescriptor{"c", parallelism, i}, &shape_);
      task.states.ledger.keeps_changes = true;
      task.states.use_key(current_);
      target.components["c"].push_back(&task.states);
    }
    const Restored restored = restore(files_, target, {});
    id_ = restored.header.id;
    needs_full_ = restored.reshaped;
    for (Task& task : tasks) {
      const auto spec = [&](std::uint32_t scope, std::string_view name) {
        return bh_state_spec{
            .scope = scope, .name = host::text(name), .time_to_live = time_to_live};
      };
      task.keyed = &task.states.open(spec(BH_KEYED_STATE, "keyed"));
      task.table = &task.states.open(spec(BH_TABLE_STATE, "table"));
      task.sorted = &task.states.open_sorted(spec(0, "sorted"));
      task.timers = &task.states.open_timers("timers", "");
    }
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() { storage_.close(); }

  /// Begins a call for that key, on the task that has it.
  Task& use(std::int64_t key) {
    key_ = integer_value(key);
    current_.set(input_);
    Task& task = tasks[task_for(hash_key(&key_, input_.key_fields), tasks.size())];
    ++task.states.ledger.turns;
    return task;
  }

  void clear_key() { current_.clear(); }

  /// `meanwhile` runs between the snapshots and their reading.
  void checkpoint(const std::function<void()>& meanwhile = [] {}) {
    const bool is_full = std::exchange(needs_full_, false) || files_.wants_full();
    std::vector<NamedSnapshot> snapshots;
    for (Task& task : tasks)
      std::ranges::move(task.states.snapshot(is_full), std::back_inserter(snapshots));
    meanwhile();
    std::string bytes;
    put_header(bytes, {++id_});
    for (const NamedSnapshot& state : snapshots) {
      const auto put_section = [&](std::string_view content) {
        put_descriptor(bytes, state.descriptor);
        put_text(bytes, content);
      };
      if (!state.descriptor.is_on_disk()) put_section({});
      state.snapshot->read(put_section);
    }
    files_.begin(is_full);
    files_.append(bytes);
    files_.commit();
    storage_.database()->commit();
  }

 private:
  bh_text field_ = host::text("key");
  bh_stream shape_{sizeof shape_, 1, &field_, {}, {}};
  bh_value key_{};
  std::size_t position_ = 0;
  InputTuple input_{{.values = &key_}, {&position_, 1}};
  CurrentKey current_;
  RunControl control_{system_clock()};
  Log log_{control_, [](host::Level, std::string_view) {}};
  storage::CheckpointFiles files_;
  StateStorage storage_;
  std::uint64_t id_ = 0;
  bool needs_full_ = false;

 public:
  std::deque<Task> tasks;
};

struct Model {
  std::map<std::int64_t, std::string> keyed;
  std::map<std::int64_t, std::map<std::int64_t, std::string>> sorted;
  std::set<std::array<std::int64_t, 3>> timers;  ///< time, tag and key
};

class Exercise {
 public:
  explicit Exercise(unsigned seed) : random_(seed) {}

  Model model;

  void change(Run& run, int times) {
    for (; times > 0; --times) {
      // A few keys get maps that are larger than the cache, and many stay small.
      const std::int64_t key = pick(2) == 0 ? pick(2) : pick(150);
      Run::Task& task = run.use(key);
      change_keyed(*task.keyed, key);
      change_sorted(*task.sorted, key);
      change_timers(*task.timers, key);
      if (pick(200) == 0) task.states.sweep();
    }
  }

  void check_all(Run& run) const {
    Model found;
    std::size_t timers = 0;
    for (Run::Task& task : run.tasks) {
      task.keyed->for_each([&](const bh_tuple& key, const bh_value& value) {
        return found.keyed.emplace(key.values[0].as.integer, text_in(&value).value_or("")).second;
      });
      timers += task.timers->size();
    }
    std::size_t entries = model.keyed.size() + model.timers.size();
    for (const auto& [key, map] : model.sorted) {
      entries += map.size();
      SortedTable& table = *run.use(key).sorted;
      auto& own = found.sorted[key];
      for (auto at = table.seek(nullptr, BH_AFTER); at; at = table.seek(&at->subkey, BH_AFTER))
        own[at->subkey.as.integer] = text_in(&at->value).value_or("");
    }
    for (const Run::Task& task : run.tasks) entries -= task.states.ledger.keys.get();
    REQUIRE((found.keyed == model.keyed));
    REQUIRE((found.sorted == model.sorted));
    REQUIRE(timers == model.timers.size());
    REQUIRE(entries == 0);
  }

  std::int64_t pick(std::int64_t end) { return static_cast<std::int64_t>(random_() % end); }

 private:
  std::string any_text() { return std::to_string(random_()) + std::string(pick(200), 'x'); }

  static std::optional<std::string> text_at(const auto& map, std::int64_t key) {
    return map.contains(key) ? std::optional(map.at(key)) : std::nullopt;
  }

  void change_keyed(host::State& state, std::int64_t key) {
    REQUIRE((text_in(state.get()) == text_at(model.keyed, key)));
    if (pick(4) == 0) {
      state.erase();
      model.keyed.erase(key);
    } else if (pick(2) == 0) {
      state.set(text_value(model.keyed[key] = any_text()));
    }
  }

  void change_sorted(SortedTable& table, std::int64_t key) {
    auto& map = model.sorted[key];
    const std::int64_t width = key < 2 ? 600 : 6;
    const bh_value subkey = integer_value(pick(width) - width / 2);
    if (pick(3) == 0) {
      table.erase(subkey);
      map.erase(subkey.as.integer);
    } else {
      table.set(subkey, text_value(map[subkey.as.integer] = any_text()));
    }
    const bh_value from = integer_value(pick(width) - width / 2);
    REQUIRE((text_in(table.get(from)) == text_at(map, from.as.integer)));

    const auto direction = static_cast<std::uint32_t>(pick(4));
    const bool is_forward = direction == BH_AT_OR_AFTER || direction == BH_AFTER;
    const bool is_open_ended = pick(4) == 0;
    auto place = direction == BH_AFTER || direction == BH_AT_OR_BEFORE
                     ? map.upper_bound(from.as.integer)
                     : map.lower_bound(from.as.integer);
    if (is_open_ended) place = is_forward ? map.begin() : map.end();
    const auto found = table.seek(is_open_ended ? nullptr : &from, direction);
    REQUIRE(found.has_value() == (place != (is_forward ? map.end() : map.begin())));
    if (!found) return;
    if (!is_forward) --place;
    REQUIRE((found->subkey.as.integer == place->first && text_in(&found->value) == place->second));
  }

  void change_timers(TimerTable& table, std::int64_t key) {
    const std::array timer{pick(400) - 200, pick(2), key};
    if (pick(5) == 0) {
      table.cancel(timer[0], timer[1]);
      model.timers.erase(timer);
    } else {
      table.set(timer[0], timer[1]);
      model.timers.insert(timer);
    }
    if (pick(4) != 0 || table.size() == 0) return;
    const std::int64_t first = table.first_time();
    const TimerTable::Timer taken = table.take_first();
    REQUIRE(model.timers.erase({first, taken.tag, taken.key[0].as.integer}) == 1);
    REQUIRE((taken.time == first && table.first_time() >= first));
  }

  std::mt19937 random_;
};

TEST_CASE("a backend keeps what its last checkpoint saw, at any parallelism and for the other") {
  const std::string backend = GENERATE(from_range(test::testable_backends()));
  const unsigned seed = GENERATE(range(0U, 3U));
  CAPTURE(backend, seed);
  test::TestDisk disk(seed == 0 ? 1 << 20 : 60'000 / seed);
  Exercise exercise(seed);
  const std::string other = backend == "disk" ? "memory" : test::testable_backends().back();
  const std::vector<std::pair<std::string, std::size_t>> runs{
      {backend, 1}, {backend, 1}, {backend, 3}, {other, 3}, {backend, 2}, {backend, 2}};
  for (const auto& [kind, parallelism] : runs) {
    Run run(disk, kind, parallelism);
    exercise.check_all(run);
    Model saved;
    for (int round = 0; round < 2; ++round) {
      exercise.change(run, 400);
      saved = exercise.model;
      run.checkpoint([&] {
        exercise.change(run, 150);
        exercise.check_all(run);
      });
    }
    exercise.change(run, 200);
    exercise.check_all(run);
    exercise.model = saved;
  }
}

TEST_CASE("timers come in the order of their times, however many have spilled") {
  test::TestDisk disk(40'000);
  Run run(disk, GENERATE(from_range(test::testable_backends())), 1);
  constexpr std::int64_t count = 5000;
  for (std::int64_t i = 0; i < count; ++i) run.use(i % 7).timers->set(i * 1237 % count, 0);
  CHECK(disk.budget.used() < 100'000);
  TimerTable& timers = *run.tasks[0].timers;
  for (std::int64_t time = 0; time < count; ++time) REQUIRE(timers.take_first().time == time);
  CHECK(timers.first_time() == BH_END_OF_TIME);
}

TEST_CASE("what a call has read stays valid until it changes the state, and no longer") {
  test::TestDisk disk(10'000);
  Run run(disk, GENERATE(from_range(test::testable_backends())), 1);
  host::State& table = *run.use(0).table;
  const auto text_of = [](std::int64_t key) { return std::string(100, 'x') + std::to_string(key); };
  bh_value key{};
  for (key = integer_value(0); key.as.integer < 1000; ++key.as.integer) {
    table.select(key);
    table.set(text_value(text_of(key.as.integer)));
  }
  CHECK(disk.budget.used() < 20'000);
  std::vector<const bh_value*> read;
  for (key = integer_value(0); key.as.integer < 1000; ++key.as.integer) {
    table.select(key);
    read.push_back(table.get());
  }
  for (std::int64_t i = 0; i < 1000; ++i) REQUIRE((text_in(read[i]) == text_of(i)));
  for (int i = 0; i < 20; ++i) run.tasks[0].states.sweep();
  CHECK(disk.budget.used() < 20'000);
}

TEST_CASE("for_each visits each key once, while its visitor changes values and may add none") {
  test::TestDisk disk(10'000);
  Run run(disk, GENERATE(from_range(test::testable_backends())), 1);
  host::State& table = *run.use(0).table;
  const auto set = [&](std::int64_t number, std::int64_t value) {
    const bh_value key = integer_value(number);
    table.select(key);
    table.set(integer_value(value));
  };
  std::vector<std::int64_t> values(500);
  for (std::int64_t key = 0; key < 500; ++key) set(key, 0);
  std::set<std::int64_t> visited;
  table.for_each([&](const bh_tuple& key, const bh_value& value) {
    const std::int64_t number = key.values[0].as.integer;
    REQUIRE(value.as.integer == values[number]);
    const std::int64_t other = number * 37 % 500;
    set(other, ++values[other]);
    CHECK_THROWS_WITH(set(-1, 0), has("cannot be added inside for_each"));
    return visited.insert(number).second;
  });
  CHECK(visited.size() == 500);
  run.clear_key();
  CHECK_THROWS_WITH(run.tasks[0].keyed->get(), has("offers only for_each"));
}

TEST_CASE("what has expired is invisible at once, and is then swept away for good") {
  const std::string backend = GENERATE(from_range(test::testable_backends()));
  test::TestDisk disk(10'000);
  {
    Run run(disk, backend, 1, 100);
    StateLedger& ledger = run.tasks[0].states.ledger;
    for (std::int64_t key = 0; key < 3000; ++key) {
      ledger.now = key < 2990 ? 0 : 50;
      run.use(key).keyed->set({});
      run.use(key % 3).sorted->set(integer_value(key), {});
    }
    run.checkpoint();
    ledger.now = 100;
    CHECK(run.use(1).keyed->get() == nullptr);
    CHECK(run.use(2995).keyed->get() != nullptr);
    CHECK(run.use(0)
              .sorted->seek(nullptr, BH_AFTER)
              .value_or(SortedTable::Entry{})
              .subkey.as.integer == 2991);
    for (int i = 0; i < 10; ++i) run.tasks[0].states.sweep();
    CHECK(ledger.keys.get() == 20);
    run.checkpoint();
  }
  Run run(disk, backend, 1, 100);
  run.tasks[0].states.ledger.now = 150;
  for (int i = 0; i < 10; ++i) run.tasks[0].states.sweep();
  run.checkpoint();
  CHECK(run.tasks[0].states.ledger.keys.get() + run.tasks[0].states.ledger.bytes.get() == 0);
}

TEST_CASE("the keys of rows are ordered as their values, and none starts another") {
  const auto real = [](double number) { return bh_value{BH_DOUBLE, 0, {.real = number}}; };
  const std::array items{text_value({"\0", 1}), bh_value{}, text_value("")};
  const std::vector<bh_value> values{{},
                                     {BH_BOOL, 0, {1}},
                                     integer_value(INT64_MIN),
                                     integer_value(-1),
                                     integer_value(0),
                                     real(-2),
                                     real(-0.0),
                                     real(0),
                                     real(3),
                                     text_value(""),
                                     text_value({"\0", 1}),
                                     text_value({"\0\1", 2}),
                                     text_value("\1"),
                                     text_value("\xff"),
                                     operators::list_value(items.data(), 0),
                                     operators::list_value(items.data(), 1),
                                     operators::list_value(items.data(), 2),
                                     operators::list_value(&items[1], 2),
                                     {BH_MAP, 1, {.items = items.data()}}};
  for (const bh_value& a : values) {
    for (const bh_value& b : values) {
      const std::string first = row_prefix(1, {&a, 1});
      const std::string second = row_prefix(1, {&b, 1});
      REQUIRE((first <=> second) == (operators::compare(a, b) <=> 0));
      REQUIRE(first.starts_with(second) == (first == second));
    }
  }
}

TEST_CASE("a savepoint is refused with any byte changed, and cut off anywhere") {
  const test::Folder folder;
  storage::SavepointWriter writer(folder / "sound", "{}");
  writer.add("first");
  writer.add("second");
  writer.finish();
  const std::string sound = test::read_file(folder / "sound");
  const auto verify = [&](const std::string& bytes) {
    storage::SavepointReader(folder.write("tried", bytes), "it").verify();
  };
  verify(sound);
  for (std::size_t at = 0; at < sound.size(); ++at) {
    std::string changed = sound;
    changed[at] ^= 0x10;
    CHECK_THROWS_AS(verify(changed), config::ProblemError);
    CHECK_THROWS_AS(verify(sound.substr(0, at)), config::ProblemError);
  }
}

}  // namespace backend_test
