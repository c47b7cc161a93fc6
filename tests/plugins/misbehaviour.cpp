// A bolt that does what its `does` says, in the call that its `in` names.
#include <err.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bulkhead/bulkhead.hpp>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <future>
#include <iostream>
#include <mutex>
#include <sstream>
#include <thread>

namespace misbehaviour {

[[gnu::noinline]] void write_to(volatile int* place) { *place = 1; }

[[gnu::noinline]] int descend(volatile const char* above) {
  std::array<volatile char, 256> frame{};
  return above == nullptr ? 0 : descend(frame.data()) + frame[1];
}

[[gnu::noinline]] void wait_for_ever() {
  for (;;) pause();
}

/// Another thread of the plugin goes on working meanwhile.
[[gnu::noinline]] void lock_in_two_orders() {
  std::thread([] {
    for (;;) usleep(10'000);
  }).detach();
  std::mutex first;
  std::mutex second;
  std::atomic<int> holders{0};
  const auto lock = [&](std::mutex& one, std::mutex& other) {
    const std::lock_guard outer(one);
    ++holders;
    while (holders < 2) std::this_thread::yield();
    const std::lock_guard inner(other);
  };
  std::thread([&] { lock(second, first); }).detach();
  lock(first, second);
}

[[gnu::noinline]] void await_a_promise_that_nobody_keeps() {
  std::promise<void> promise;
  std::thread([&] { promise.get_future().wait(); }).join();
}

/// The wait has no timeout, and lasts longer than it takes to find a deadlock.
void await_a_slow_thread(bool by_mutex) {
  std::mutex mutex;
  std::promise<void> locked;
  auto result = std::async(std::launch::async, [&] {
    const std::lock_guard lock(mutex);
    locked.set_value();
    std::this_thread::sleep_for(std::chrono::seconds(16));
  });
  locked.get_future().wait();
  if (by_mutex) const std::lock_guard lock(mutex);
  result.wait();
}

void block_all_signals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
}

/// The child leaves the worker's session, and lives for as long as the file does.
void fork_a_child(bulkhead::Context& context) {
  const auto file = context.config().get<std::string>("while");
  if (fork() == 0) {
    setsid();
    while (access(file.c_str(), F_OK) == 0) usleep(50'000);
    _exit(0);
  }
  context.log().info("has forked");
}

void act(const std::string& deed, bulkhead::Context& context) {
  volatile int* volatile nowhere = nullptr;
  void (*volatile no_function)() = nullptr;
  const char start = 0;
  if (deed == "segfault") write_to(nowhere);
  if (deed == "segfault-masked") {
    std::thread([&] {
      block_all_signals();
      write_to(nowhere);
    }).join();
  }
  if (deed == "log-dangling") {
    const void* page = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    context.log().info(std::string_view(static_cast<const char*>(page), 100));
  }
  if (deed == "fork") fork_a_child(context);
  if (deed == "vanish") std::raise(SIGKILL);
  if (deed == "call-null") no_function();
  if (deed == "overflow") descend(&start);
  if (deed == "overflow-on-thread") std::thread([&] { descend(&start); }).join();
  if (deed == "abort") std::abort();
  if (deed == "exit") std::exit(3);
  if (deed == "quick-exit") std::quick_exit(5);
  if (deed == "errx") errx(4, "giving up");
  if (deed == "throw") throw std::runtime_error("bad record");
  if (deed == "throw-on-thread")
    std::thread([] { throw std::runtime_error("lost thread"); }).join();
  if (deed == "hang-masked") block_all_signals();
  if (deed == "hang" || deed == "hang-masked") wait_for_ever();
  if (deed == "lock-in-two-orders") lock_in_two_orders();
  if (deed == "await-for-ever") await_a_promise_that_nobody_keeps();
  if (deed == "await-slow-mutex") await_a_slow_thread(true);
  if (deed == "await-slow-future") await_a_slow_thread(false);
  if (deed == "leave-thread") std::thread(wait_for_ever).detach();
  if (deed == "forge")
    context.log().info("one\n2020-01-01T00:00:00.000Z ERROR [other:0] two\33[2J");
  if (deed == "print") {
    const std::string name(context.topology());
    std::printf("printf from ");
    std::printf("%s\n", name.c_str());
    std::cout << "cout from " << name << '\n';
    std::cerr << "cerr from " << name << '\n';
    std::printf("unfinished from %s", name.c_str());
  }
}

class Misbehave : public bulkhead::Bolt {
 public:
  Misbehave() {
    if (std::getenv("CRASH_IN_CONSTRUCTOR") != nullptr) std::abort();
  }

  void prepare(bulkhead::Context& context) override {
    context_ = &context;
    reach("prepare");
  }
  void execute(const bulkhead::Tuple& input, bulkhead::Collector& out) override {
    const auto only = context_->config().get_or<std::string>("only", "");
    if (only.empty() || input.get<std::string_view>(0) == only) reach("execute");
    out.forward(input);
  }
  void finish(bulkhead::Collector& /*out*/) override { reach("finish"); }
  void cleanup() override { reach("cleanup"); }

 private:
  void reach(const std::string& call) {
    const bulkhead::Config& config = context_->config();
    if (config.get_or<std::string>("in", "execute") != call) return;
    // With `once`, it acts only if it can take that file away.
    if (config.has("once") && !std::filesystem::remove(config.get<std::string>("once"))) return;
    context_->log().info("about to act");
    act(config.get<std::string>("does"), *context_);
  }

  bulkhead::Context* context_ = nullptr;
};
BULKHEAD_BOLT(Misbehave, "misbehave", "value");

/// With a tick, it lets the tasks go on that have none, and that wait for that in `execute`.
class AwaitTick : public bulkhead::Bolt {
  void prepare(bulkhead::Context& context) override {
    waits_ = !context.config().has("topology.tick.tuple.freq.secs");
  }
  void execute(const bulkhead::Tuple& /*input*/, bulkhead::Collector& /*out*/) override {
    std::unique_lock lock(mutex);
    if (waits_) ticked.wait(lock, [] { return has_ticked; });
  }
  void tick(bulkhead::Collector& /*out*/) override {
    const std::lock_guard lock(mutex);
    has_ticked = true;
    ticked.notify_all();
  }

  static inline std::mutex mutex;
  static inline std::condition_variable ticked;
  static inline bool has_ticked = false;
  bool waits_ = false;
};
BULKHEAD_BOLT(AwaitTick, "await-tick");

/// Writes the file `message` to the descriptor that its input names, and removes the file.
class Stray : public bulkhead::Bolt {
  void prepare(bulkhead::Context& context) override {
    file_ = context.config().get<std::string>("message");
  }
  void execute(const bulkhead::Tuple& input, bulkhead::Collector& /*out*/) override {
    std::ostringstream content;
    content << std::ifstream(file_).rdbuf();
    const std::string message = content.str();
    if (!std::filesystem::remove(file_)) return;
    if (write(std::stoi(input.get<std::string>(0)), message.data(), message.size()) < 0)
      err(1, "write");
  }

  std::string file_;
};
BULKHEAD_BOLT(Stray, "stray");

/// Emits text that cannot be read, as if its owner had gone.
class Dangling : public bulkhead::Bolt {
  void execute(const bulkhead::Tuple& /*input*/, bulkhead::Collector& out) override {
    const void* page = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const std::string_view gone(static_cast<const char*>(page), 100);
    out.emit(gone);
  }
};
BULKHEAD_BOLT(Dangling, "dangling", "text");

}  // namespace misbehaviour
