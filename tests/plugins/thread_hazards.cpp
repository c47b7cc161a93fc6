// What goes wrong with threads when a process has several libcs. Each bolt emits "ok", or throws.
#include <netdb.h>
#include <pthread.h>
#include <regex.h>
#include <resolv.h>
#include <threads.h>
#include <unistd.h>

#include <atomic>
#include <clocale>
#include <fstream>
#include <thread>

#include "answer.hpp"

namespace {

void on_this_and_a_new_thread(void (*body)()) {
  body();
  std::exception_ptr thrown;
  std::thread([&] {
    try {
      body();
    } catch (...) {
      thrown = std::current_exception();
    }
  }).join();
  if (thrown) std::rethrow_exception(thrown);
}

const char* locale() {
  static const bool is_set = std::setlocale(LC_ALL, "C.UTF-8") != nullptr;
  EXPECT(is_set);
  on_this_and_a_new_thread([] {
    volatile int letter = 'x';
    EXPECT(isalpha(letter) && toupper(letter) == 'X' && MB_CUR_MAX > 1);
    std::array<char, 16> text{};
    std::snprintf(text.data(), text.size(), "%f", letter / 16.0);
    EXPECT(std::string(text.data()) == "7.500000");
    regex_t pattern;
    EXPECT(regcomp(&pattern, "^[[:alpha:]]+$", REG_EXTENDED) == 0 &&
           regexec(&pattern, "été", 0, nullptr, 0) == 0);
    regfree(&pattern);
    addrinfo* found = nullptr;
    EXPECT(getaddrinfo("localhost", nullptr, nullptr, &found) == 0);
    freeaddrinfo(found);
  });
  return "ok";
}
ANSWER(locale, "locale");

/// The host and every other namespace have keys too, with the same numbers.
const char* keys() {
  std::array<pthread_key_t, 40> made{};
  for (pthread_key_t& key : made) {
    EXPECT(pthread_key_create(&key, nullptr) == 0 && pthread_getspecific(key) == nullptr);
    EXPECT(pthread_setspecific(key, &key) == 0);
  }
  tss_t c11{};
  EXPECT(tss_create(&c11, nullptr) == thrd_success && tss_set(c11, &c11) == thrd_success &&
         tss_get(c11) == &c11);
  tss_delete(c11);
  for (pthread_key_t& key : made)
    EXPECT(pthread_getspecific(key) == &key && pthread_key_delete(key) == 0);
  return "ok";
}
ANSWER(keys, "keys");

struct Farewell {
  std::string* said = nullptr;
  ~Farewell() { said->append("thread_local "); }
};

struct Ending {
  enum class By : std::uint8_t { returning, exiting, cancellation } by;
  pthread_key_t key{};
  std::string said;
  std::atomic<bool> blocked{false};
};

void* end_thread(void* data) {
  auto& ending = *static_cast<Ending*>(data);
  thread_local const Farewell farewell{&ending.said};
  pthread_setspecific(ending.key, &ending.said);
  const std::unique_ptr<std::string, void (*)(std::string*)> unwound(
      &ending.said, [](std::string* said) { said->append("stack "); });
  if (ending.by == Ending::By::exiting) pthread_exit(nullptr);
  if (ending.by == Ending::By::cancellation) {
    std::array<int, 2> ends{};
    char byte = 0;
    EXPECT(pipe(ends.data()) == 0);
    ending.blocked = true;
    EXPECT(read(ends[0], &byte, 1) < 0);
  }
  return nullptr;
}

template <Ending::By By>
const char* thread_end() {
  Ending ending{By};
  pthread_key_create(&ending.key,
                     [](void* said) { static_cast<std::string*>(said)->append("key"); });
  pthread_t thread{};
  EXPECT(pthread_create(&thread, nullptr, end_thread, &ending) == 0);
  if (By == Ending::By::cancellation) {
    while (!ending.blocked) std::this_thread::yield();
    // Either way is right; the pause makes it likely that the thread is inside the read.
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    pthread_cancel(thread);
  }
  pthread_join(thread, nullptr);
  pthread_key_delete(ending.key);
  EXPECT(ending.said == "stack thread_local key");
  return "ok";
}
ANSWER(thread_end<Ending::By::returning>, "thread-return");
ANSWER(thread_end<Ending::By::exiting>, "thread-exit");
ANSWER(thread_end<Ending::By::cancellation>, "thread-cancel");

const char* c11_thread() {
  thrd_t thread{};
  int result = 0;
  EXPECT(thrd_create(
             &thread, [](void*) { return isalpha('a') != 0 ? -7 : 0; }, nullptr) == thrd_success);
  EXPECT(thrd_join(thread, &result) == thrd_success && result == -7);
  return "ok";
}
ANSWER(c11_thread, "c11-thread");

const char* small_stack() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 32 << 10);
  pthread_t thread{};
  const auto use_stack = [](void*) -> void* {
    std::array<volatile char, 16 << 10> frame{};
    frame[0] = 1;
    return nullptr;
  };
  EXPECT(pthread_create(&thread, &attributes, use_stack, nullptr) == 0 &&
         pthread_join(thread, nullptr) == 0);
  return "ok";
}
ANSWER(small_stack, "small-stack");

/// The state that libc starts every thread with, and that threads of another libc would keep.
const void* const shared_resolver = &_res;

const char* resolver() {
  on_this_and_a_new_thread([] { EXPECT(res_init() == 0 && &_res != shared_resolver); });
  return "ok";
}
ANSWER(resolver, "resolver");

long resident_kib() {
  long size = 0;
  long resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * getpagesize() / 1024;
}

/// Each thread fills its malloc cache. Emits how many KiB the last 9,000 added to the process.
long short_threads() {
  long before = 0;
  for (int i = 0; i < 10'000; ++i) {
    if (i == 1'000) before = resident_kib();
    std::thread([] {
      std::vector<std::string> blocks;
      for (std::size_t size = 24; size < 1'000; size += 48)
        blocks.resize(blocks.size() + 4, std::string(size, 'x'));
    }).join();
  }
  return resident_kib() - before;
}
ANSWER(short_threads, "short-threads");

}  // namespace
