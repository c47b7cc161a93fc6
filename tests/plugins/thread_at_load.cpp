// A static constructor that starts a thread and waits for it, while the loader holds its lock.
#include <thread>

#include "answer.hpp"

namespace {

struct LastWord {
  std::string* said;
  ~LastWord() { *said += "thread_local"; }
};

const std::string said_at_load = [] {
  std::string said;
  std::thread([&] {
    thread_local const LastWord word{&said};
    if (isalpha('a') != 0) said = "ran ";
  }).join();
  return said;
}();

std::string thread_at_load() { return said_at_load; }
ANSWER(thread_at_load, "thread-at-load");

}  // namespace
