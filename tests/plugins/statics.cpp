// Built as two versions. Each has a static in an inline function, and leaves a thread running.
#include <chrono>
#include <thread>

#include "answer.hpp"

// Visible, which makes it one of the unique symbols that keep a library from ever being unloaded.
[[gnu::visibility("default")]] inline int& calls() {
  static int count = 0;
  return count;
}

std::string count_calls() {
  if (calls() == 0) {
    std::thread([] {
      pthread_setname_np(pthread_self(), "leftover-" VERSION);
      for (;;) std::this_thread::sleep_for(std::chrono::seconds(1));
    }).detach();
  }
  return "version " VERSION ", call " + std::to_string(++calls());
}
ANSWER(count_calls, "statics");
