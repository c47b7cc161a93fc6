// The same work with no engine, on two threads: baseline words|log|exchange FILE LINES
// They share nothing, except that with `exchange` each word is counted by only one of them.
#include <future>
#include <iostream>
#include <thread>

#include "exchange.hpp"
#include "outcome.hpp"
#include "text.hpp"
#include "totals.hpp"

namespace bench {
namespace {

Outcome count_words(Lines& lines, std::int64_t amount) {
  Totals counts;
  Outcome outcome;
  for (; amount > 0; --amount) {
    for_each_word(lines.next(),
                  [&](std::string_view word) { outcome.add_word(word, ++counts[word]); });
  }
  return outcome;
}

Outcome exchange_words(Lines& lines, std::int64_t amount, std::size_t thread) {
  static std::array<WordQueue, 2> queues;
  WordQueue& incoming = queues.at(thread);
  WordQueue& outgoing = queues.at(1 - thread);
  Totals counts;
  Outcome outcome;
  const auto count = [&](std::string_view word) { outcome.add_word(word, ++counts[word]); };
  const auto take = [&] { return incoming.take(count); };
  for (; amount > 0; --amount) {
    for_each_word(lines.next(), [&](std::string_view word) {
      if (owner_of(word) == thread) {
        count(word);
      } else {
        outgoing.push(word, take);
      }
    });
    take();
  }
  outgoing.close();
  while (take()) std::this_thread::yield();
  return outcome;
}

Outcome sum_requests(Lines& lines, std::int64_t amount) {
  Totals totals;
  Outcome outcome;
  for (; amount > 0; --amount) {
    const Request request = parse_request(lines.next());
    outcome.add_request(request.bytes, totals[request.path] += request.bytes);
  }
  return outcome;
}

void run(std::string_view workload, const std::string& path, std::int64_t amount) {
  Lines mine(path);
  Lines theirs(path);
  const std::int64_t began = nanoseconds();
  const auto work = [&](Lines& lines) {
    if (workload == "exchange") return exchange_words(lines, amount, &lines == &mine ? 0 : 1);
    return workload == "words" ? count_words(lines, amount) : sum_requests(lines, amount);
  };
  const auto timed = [&](Lines* lines) {
    const Outcome outcome = work(*lines);
    return outcome.report(nanoseconds());
  };
  auto other = std::async(std::launch::async, timed, &theirs);
  const std::string report = timed(&mine);
  std::cout << "began=" << began << '\n' << report << '\n' << other.get() << '\n';
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) try {
  if (count != 4) throw std::runtime_error("usage: baseline words|log|exchange FILE LINES");
  bench::run(arguments[1], arguments[2], std::stoll(arguments[3]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
