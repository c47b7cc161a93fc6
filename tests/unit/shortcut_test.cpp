// What an emit does must not depend on whether its route has a shortcut, or it is in a batch.
#include <thread>

#include "tests/support/catch.hpp"
#include "tests/unit/test_engine.hpp"

namespace bulkhead::test {
namespace {

/// Calls `emit` until it returns false, on each kind of route, and `execute` for all that arrives.
void on_each_route(const std::function<bool(Self&)>& emit,
                   const std::function<void(Self&, const bh_tuple&)>& execute) {
  using config::Grouping;
  const auto [grouping, tasks, own_threads] =
      GENERATE(table<Grouping, int, bool>({{Grouping::shuffle, 1, false},
                                           {Grouping::shuffle, 1, true},
                                           {Grouping::shuffle, 3, false},
                                           {Grouping::fields, 3, false},
                                           {Grouping::partial_key, 3, false}}));
  TestEngine test;
  test.uses_batches = GENERATE(false, true);
  CAPTURE(grouping, tasks, own_threads, test.uses_batches);
  // Batches are used only if the limit is no less than a row's.
  test.options.limits.tuple_bytes.value = test.uses_batches ? BH_ROW_BYTES : 100;
  test.add(
      {.next_tuple = [&](Self& self) { return emit(self) ? host::Poll::more : host::Poll::done; }});
  test.add({.execute = execute}, tasks).own_threads = own_threads;
  test.connect(0, 1, grouping);
  CHECK(test.run().end == engine::Outcome::End::finished);
}

TEST_CASE("texts of each length, and lists of them, arrive as they were emitted") {
  const auto text_for = [](std::int64_t serial) {
    std::vector<char> text(serial % 41);
    for (std::size_t i = 0; i < text.size(); ++i) text[i] = static_cast<char>(serial + 37 * i + 1);
    return text;
  };
  const auto values_for = [](std::int64_t serial, const std::vector<char>& text, bh_value& item) {
    item = {BH_BYTES, static_cast<std::uint32_t>(text.size()), {.data = text.data()}};
    return std::array{item, serial % 7 == 0 ? bh_value{BH_LIST, 1, {.items = &item}} : bh_value{},
                      bh_value{BH_INTEGER, 0, {serial}}};
  };
  std::atomic<int> intact = 0;
  on_each_route(
      [&](Self& self) {
        bh_value item{};
        const std::vector text = text_for(self.count);
        const std::uint32_t flags = self.count % 2 == 0 ? BH_EMIT_TRACKED : 0;
        self.send(values_for(self.count, text, item), {.flags = flags});
        return ++self.count < 5000;
      },
      [&](Self&, const bh_tuple& input) {
        bh_value item{};
        const std::int64_t serial = input.values[2].as.integer;
        const std::vector text = text_for(serial);
        intact += std::ranges::equal(values_for(serial, text, item), std::span(input.values, 3),
                                     engine::same_value);
      });
  CHECK(intact == 5000);
}

TEST_CASE("a text that is its own key arrives whole at the task of its hash, whatever its length") {
  const auto text_for = [](std::int64_t serial) {
    return std::string(serial % 12, static_cast<char>('a' + serial % 23));
  };
  std::mutex mutex;
  std::multiset<std::string> arrived;
  std::atomic<int> misplaced = 0;
  TestEngine test;
  test.uses_batches = GENERATE(false, true);
  test.add({.next_tuple = [&](Self& self) {
    const std::string text = text_for(self.count);
    const bh_value value{BH_STRING, static_cast<std::uint32_t>(text.size()), {.data = text.data()}};
    self.send({&value, 1});
    return ++self.count < 5000 ? host::Poll::more : host::Poll::done;
  }});
  test.add({.execute =
                [&](Self& self, const bh_tuple& input) {
                  const std::array<std::size_t, 1> key{0};
                  misplaced +=
                      engine::task_for(engine::hash_key(input.values, key), 3) != self.id.index;
                  const std::lock_guard lock(mutex);
                  arrived.emplace(input.values[0].as.data, input.values[0].count);
                }},
           3);
  test.set_field_count(0, 1);
  test.connect(0, 1, config::Grouping::fields);
  test.run();
  std::multiset<std::string> expected;
  for (std::int64_t serial = 0; serial < 5000; ++serial) expected.insert(text_for(serial));
  CHECK((arrived == expected && misplaced == 0));
}

TEST_CASE("a faulty emit is refused between good ones, tracked or not") {
  const std::string large(1000, 'x');
  const std::vector<std::pair<std::vector<bh_value>, std::string>> faulty{
      {{{}, {}}, "emitted 2 values"},
      {{{}, {}, {}, {}}, "emitted 4 values"},
      {{{}, {}, {99}}, "no value has type 99"},
      {{{}, {}, {BH_STRING, 1000, {.data = large.data()}}}, "tuple-bytes"}};
  std::atomic<int> refused = 0;
  std::atomic<int> arrived = 0;
  on_each_route(
      [&](Self& self) {
        const auto expect = [&](engine::Values values, std::uint32_t flags,
                                const std::string& reason) {
          try {
            self.send(values, {.flags = flags});
          } catch (const std::runtime_error& error) {
            refused += std::string(error.what()).find(reason) != std::string::npos;
          }
        };
        self.emit_tracked(1, {});
        for (const std::uint32_t flags : {0, +BH_EMIT_TRACKED}) {
          for (const auto& [values, reason] : faulty) expect(values, flags, reason);
          std::thread([&] { expect(std::array<bh_value, 3>{}, flags, "own thread"); }).join();
        }
        return ++self.count < 50;
      },
      [&](Self&, const bh_tuple&) { ++arrived; });
  CHECK(refused == 50 * 10);
  CHECK(arrived == 50);
}

/// How deep the stack is, at the least, between a tracked emit of that size and the bolt.
std::ptrdiff_t depth_of_emit(std::uint32_t size) {
  const char* emitting = nullptr;
  std::ptrdiff_t least = PTRDIFF_MAX;
  TestEngine test;
  test.uses_batches = false;
  test.add({.next_tuple = [&](Self& self) {
    const std::array<bh_value, 3> values{};
    // What a later SDK may have added.
    std::array<bh_emit, 2> request{{{.size = size,
                                     .flags = BH_EMIT_TRACKED,
                                     .value_count = 3,
                                     .values = values.data(),
                                     .reserved = 0xdeadbeef}}};
    emitting = static_cast<const char*>(__builtin_frame_address(0));
    self.calls.emit_with(&self.handle, request.data());
    return ++self.count < 10'000 ? host::Poll::more : host::Poll::done;
  }});
  test.add({.execute = [&](Self&, const auto&) {
    least = std::min(least, emitting - static_cast<const char*>(__builtin_frame_address(0)));
  }});
  test.connect(0, 1);
  test.run();
  return least;
}

TEST_CASE("a spout of the first ABI takes the same shortcut as a later one") {
  constexpr std::uint32_t first_size = 72;
  CHECK(depth_of_emit(first_size) == depth_of_emit(2 * sizeof(bh_emit)));
  // One that is shorter still goes the general way, which shows that the depths tell them apart.
  CHECK(depth_of_emit(first_size) != depth_of_emit(first_size - 8));
}

}  // namespace
}  // namespace bulkhead::test
