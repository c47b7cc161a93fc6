// The rows of a batch, on their way through queues and retries.
#include <random>

#include "daemon/engine/acking/ack_tracker.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/simulated_job.hpp"

namespace bulkhead::test {
namespace {

/// Tuples of random scalars and texts. The last value of each is its number.
class RandomTuples {
 public:
  RandomTuples(std::size_t fields, std::size_t count) : fields_(fields) {
    std::mt19937 dice(fields);
    for (char& byte : bytes_) byte = static_cast<char>(1 + dice() % 255);
    for (std::size_t number = 0; number < count; ++number) {
      // Later tuples are larger, so that whatever keeps earlier ones has to grow.
      const std::size_t longest = 9 + number / 25;
      for (std::size_t i = 1; i < fields; ++i) {
        const std::uint32_t type = dice() % 3 == 0 ? dice() % BH_LIST : std::uint32_t{BH_STRING};
        const auto size = static_cast<std::uint32_t>(dice() % longest);
        values_.push_back(type >= BH_STRING ? bh_value{type, size, {.data = &bytes_[dice() % 256]}}
                                            : bh_value{type, 0, {size}});
      }
      values_.push_back({BH_INTEGER, 0, {static_cast<std::int64_t>(number)}});
    }
  }

  engine::Values operator[](std::size_t number) const {
    return std::span(values_).subspan(number * fields_, fields_);
  }

 private:
  std::size_t fields_;
  std::array<char, 512> bytes_{};
  std::vector<bh_value> values_;
};

TEST_CASE("a row of any shape reaches the task of its key unchanged, and so does its retry") {
  constexpr std::int64_t count = 2000;
  const std::size_t fields = GENERATE(range(1, 9));
  const std::uint32_t tasks = GENERATE(2, 8, 9);
  CAPTURE(fields, tasks);
  const RandomTuples tuples(fields, count);
  SimulatedJob job(config::Guarantee::exactly_once);
  std::mutex mutex;
  std::set<std::int64_t> failed;
  Counts intact;
  // More emits in a poll than a batch has room for.
  job.add({.next_tuple = [&](Self& self) {
    for (int i = 0; i < 200; ++i, ++self.count) {
      self.send(tuples[self.count],
                {.flags = BH_EMIT_TRACKED, .id = static_cast<std::uint64_t>(self.count)});
    }
    return self.count < count ? host::Poll::more : host::Poll::done;
  }});
  const auto check = [&](Self& self, const bh_tuple& input) {
    const std::lock_guard lock(mutex);
    const std::int64_t number = input.values[fields - 1].as.integer;
    if (number % 7 == 0 && failed.insert(number).second) throw std::runtime_error("just once");
    const engine::Values sent = tuples[number];
    const std::uint64_t hash = engine::hash_key(sent.data(), std::array<std::size_t, 1>{0});
    if (std::ranges::equal(sent, std::span(input.values, fields), engine::same_value) &&
        engine::task_for(hash, tasks) == self.id.index)
      ++intact[number];
  };
  job.add({.execute = check}, tasks);
  job.set_field_count(0, fields);
  job.connect(0, 1, config::Grouping::fields);
  job.run_to_end();
  CHECK(job.runs == 1);
  CHECK(failed.size() == (count + 6) / 7);
  CHECK((intact == each_once(count)));
}

TEST_CASE("the row of each open root is kept for its retry, however many are open") {
  struct Emitted {
    bh_value value;
    std::array<char, 8> text;
    bh_root root;
  };
  engine::AckTracker tracker(0);
  std::vector<engine::Root> roots;
  for (std::int64_t number = 0; number < 10'000; ++number) {
    Emitted emitted{};
    const auto size = std::to_string(number).copy(emitted.text.data(), emitted.text.size());
    emitted.value = {BH_STRING, static_cast<std::uint32_t>(size), {.data = emitted.text.data()}};
    roots.push_back(tracker.borrow_block(1).front());
    tracker.open_from_block(0, {roots.back(), 1}, number);
    tracker.keep_row(roots.back(), {&emitted.value, nullptr, number, 3, offsetof(Emitted, root)},
                     1);
  }
  std::size_t intact = 0;
  for (std::int64_t number = 0; const engine::Root root : roots) {
    const auto [tuple, time] = tracker.copy_of(root);
    const std::string_view text(tuple.values[0].as.data, tuple.values[0].count);
    intact += tuple.stream == 3 && time == number && text == std::to_string(number) ? 1 : 0;
    ++number;
  }
  CHECK(intact == roots.size());
}

TEST_CASE("the emits of one call keep their order and their anchor when they overflow a batch") {
  // Only some origins have many parts, since a bolt that is slow for each tuple gets no batches.
  constexpr std::int64_t parts = 300;
  constexpr std::int64_t gap = 16;
  const bool crosses_threads = GENERATE(false, true);
  CAPTURE(crosses_threads);
  SimulatedJob job(config::Guarantee::at_least_once);
  std::set<std::uint64_t> failed;
  std::int64_t executed = 0;
  std::int64_t in_order = 0;
  job.add({.next_tuple =
               [](Self& self) {
                 if (self.count == gap * parts) return host::Poll::done;
                 self.emit_tracked(self.count, {0, self.count, 0});
                 ++self.count;
                 return host::Poll::more;
               },
           .fail = [&](Self&, std::uint64_t id, const bh_failure&) { failed.insert(id); }});
  job.add({.execute = [](Self& self, const bh_tuple& input) {
    const std::int64_t origin = fields_of(input)[1];
    for (std::int64_t part = 0; part < (origin % gap == 0 ? parts : 1); ++part)
      self.emit({part, origin, self.count++});
  }});
  job.add({.execute =
               [&](Self&, const bh_tuple& input) {
                 const auto [part, origin, serial] = fields_of(input);
                 in_order += serial == executed++ ? 1 : 0;
                 if (origin == gap * part) throw std::runtime_error("one of the many parts");
               }})
      .own_threads = crosses_threads;
  job.connect_in_chain();
  job.run_to_end();
  CHECK(executed == parts * (parts + gap - 1));
  CHECK(in_order == executed);
  CHECK(failed.size() == parts);
  CHECK(std::ranges::all_of(failed, [](std::uint64_t id) { return id % gap == 0; }));
}

}  // namespace
}  // namespace bulkhead::test
