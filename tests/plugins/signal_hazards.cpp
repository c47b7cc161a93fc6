// Signals, as a program would get them. Each bolt emits "ok", or throws.
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cctype>
#include <csetjmp>
#include <csignal>
#include <fstream>
#include <thread>

#include "answer.hpp"

namespace {

using namespace std::chrono_literals;

std::atomic<int> handled{0};
std::atomic<pid_t> sender{0};

/// It uses libc's tables, which a thread of the worker's may never have set up.
void note(int /*signal*/, siginfo_t* info, void* /*registers*/) {
  sender = info->si_pid;
  handled += std::toupper(handled >= 0 ? 'a' : 'b') == 'A' ? 1 : 0;
}

void handle(int signal, void (*handler)(int, siginfo_t*, void*), int flags = 0) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | flags;
  EXPECT(sigaction(signal, &action, nullptr) == 0);
}

sighandler_t handler_of(int signal) {
  struct sigaction action{};
  EXPECT(sigaction(signal, nullptr, &action) == 0);
  return action.sa_handler;
}

sigset_t block(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  EXPECT(pthread_sigmask(SIG_BLOCK, &set, nullptr) == 0);
  return set;
}

/// The timer repeats, in case its first signal comes before the read.
const char* interrupt_by_alarm() {
  handle(SIGALRM, note);
  std::array<int, 2> ends{};
  const itimerval timer{{0, 20'000}, {0, 20'000}};
  EXPECT(pipe(ends.data()) == 0 && setitimer(ITIMER_REAL, &timer, nullptr) == 0);
  char byte = 0;
  EXPECT(read(ends[0], &byte, 1) == -1 && errno == EINTR && handled > 0);
  return "ok";
}
ANSWER(interrupt_by_alarm, "signal-interrupts");

const char* handle_once() {
  handle(SIGUSR2, note, static_cast<int>(SA_RESETHAND));
  EXPECT(kill(getpid(), SIGUSR2) == 0);
  for (int i = 0; i < 3000 && handled == 0; ++i) std::this_thread::sleep_for(10ms);
  EXPECT(handled == 1 && sender == getpid() && handler_of(SIGUSR2) == SIG_DFL);
  return "ok";
}
ANSWER(handle_once, "signal-handler");

/// The thread that has installed the handler blocks the signal, and leaves it to another.
const char* handle_elsewhere() {
  handle(SIGUSR2, note);
  const std::jthread receiver([] {
    for (int i = 0; i < 3000 && handled == 0; ++i) std::this_thread::sleep_for(10ms);
  });
  block(SIGUSR2);
  EXPECT(kill(getpid(), SIGUSR2) == 0);
  for (int i = 0; i < 3000 && handled == 0; ++i) std::this_thread::sleep_for(10ms);
  EXPECT(handled == 1);
  return "ok";
}
ANSWER(handle_elsewhere, "signal-elsewhere");

const char* wait_for_signal() {
  const sigset_t set = block(SIGUSR1);
  EXPECT(kill(getpid(), SIGUSR1) == 0);
  std::this_thread::sleep_for(50ms);
  siginfo_t info{};
  std::thread([&] { sigwaitinfo(&set, &info); }).join();
  EXPECT(info.si_signo == SIGUSR1 && info.si_pid == getpid());
  return "ok";
}
ANSWER(wait_for_signal, "signal-wait");

/// The usual signal thread. The signal is sent once that waits.
template <int (*take)(const sigset_t&)>
const char* wait_with_all_blocked() {
  sigset_t all;
  sigfillset(&all);
  EXPECT(pthread_sigmask(SIG_BLOCK, &all, nullptr) == 0);
  std::atomic<pid_t> waiter = 0;
  int received = 0;
  std::thread thread([&] {
    waiter = gettid();
    received = take(all);
  });
  std::string call;
  for (int i = 0;
       i < 3000 && call != std::to_string(SYS_rt_sigtimedwait) && call != std::to_string(SYS_read);
       ++i) {
    std::this_thread::sleep_for(10ms);
    std::ifstream("/proc/self/task/" + std::to_string(waiter) + "/syscall") >> call;
  }
  kill(getpid(), SIGUSR2);
  thread.join();
  EXPECT(received == SIGUSR2);
  return "ok";
}

int take_by_sigwait(const sigset_t& set) {
  int signal = 0;
  sigwait(&set, &signal);
  return signal;
}

int take_in_time(const sigset_t& set) {
  const timespec patience{60, 0};
  return sigtimedwait(&set, nullptr, &patience);
}

int take_from_descriptor(const sigset_t& set) {
  signalfd_siginfo info{};
  const bool has_read = read(signalfd(-1, &set, SFD_CLOEXEC), &info, sizeof info) > 0;
  return has_read ? static_cast<int>(info.ssi_signo) : 0;
}

const char* sigwait_thread() { return wait_with_all_blocked<take_by_sigwait>(); }
ANSWER(sigwait_thread, "signal-thread-wait");
const char* sigtimedwait_thread() { return wait_with_all_blocked<take_in_time>(); }
ANSWER(sigtimedwait_thread, "signal-thread-timed");
const char* signalfd_thread() { return wait_with_all_blocked<take_from_descriptor>(); }
ANSWER(signalfd_thread, "signal-thread-descriptor");

/// By default this signal is dropped, unless the thread that it comes to blocks it.
const char* read_child_signal() {
  const sigset_t set = block(SIGCHLD);
  const pid_t child = fork();
  if (child == 0) _exit(0);
  EXPECT(waitpid(child, nullptr, 0) == child);
  std::this_thread::sleep_for(50ms);
  signalfd_siginfo info{};
  EXPECT(read(signalfd(-1, &set, SFD_CLOEXEC), &info, sizeof info) == sizeof info);
  EXPECT(info.ssi_signo == SIGCHLD && std::cmp_equal(info.ssi_pid, child));
  return "ok";
}
ANSWER(read_child_signal, "signal-descriptor");

template <class Condition>
bool soon(Condition condition) {
  for (int i = 0; i < 3000 && !condition(); ++i) std::this_thread::sleep_for(10ms);
  return condition();
}

/// As the kernel has it, whatever the runtime shows.
bool is_blocked(const std::string& thread, int signal) {
  std::ifstream status("/proc/" + thread + "/status");
  std::string word;
  while (status >> word && word != "SigBlk:") {
  }
  std::uint64_t mask = 0;
  status >> std::hex >> mask;
  return (mask >> (signal - 1) & 1) != 0;
}

bool has_succeeded(pid_t child) {
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

/// Another thread blocks a signal that has come, so this one and the worker's have to defer it.
const char* defer_for_a_while() {
  std::atomic<bool> is_done = false;
  std::atomic<int> received = 0;
  std::jthread waiter([&] {
    const sigset_t set = block(SIGUSR1);
    kill(getpid(), SIGUSR1);
    soon([&] { return is_done.load(); });
    const timespec patience{30, 0};
    received = sigtimedwait(&set, nullptr, &patience);
  });
  const auto defers = [] { return is_blocked("thread-self", SIGUSR1); };
  EXPECT(soon(defers));
  sigset_t shown;
  EXPECT(pthread_sigmask(SIG_BLOCK, nullptr, &shown) == 0 && sigismember(&shown, SIGUSR1) == 0);

  pid_t child = fork();
  if (child == 0) _exit(defers() ? 1 : 0);
  EXPECT(has_succeeded(child));
  std::array<std::string, 4> words{"grep", "-q", "^SigBlk:.0*$", "/proc/self/status"};
  const std::array<char*, 5> arguments{words[0].data(), words[1].data(), words[2].data(),
                                       words[3].data()};
  EXPECT(posix_spawnp(&child, "grep", nullptr, nullptr, arguments.data(), environ) == 0);
  EXPECT(has_succeeded(child));
  const char* command = "exec grep -q '^SigBlk:.0*$' /proc/self/status";
  EXPECT(soon(defers) && pclose(popen(command, "r")) == 0);
  EXPECT(soon(defers) && std::system(command) == 0 && std::system("exit 3") == W_EXITCODE(3, 0));

  is_done = true;
  waiter.join();
  EXPECT(received == SIGUSR1);
  EXPECT(soon([&] { return !defers() && !is_blocked("self", SIGUSR1); }));
  return "ok";
}
ANSWER(defer_for_a_while, "signal-deferred");

/// A handler that went past the runtime would be unknown to its sigaction.
const char* handle_in_old_ways() {
  const sighandler_t count = [](int) { ++handled; };
  EXPECT(ssignal(SIGUSR1, count) == SIG_DFL && handler_of(SIGUSR1) == count);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  EXPECT(sigset(SIGUSR2, count) == SIG_DFL && handler_of(SIGUSR2) == count);
  EXPECT(sigset(SIGUSR2, SIG_HOLD) == count && raise(SIGUSR2) == 0 && handled == 0);
  EXPECT(sigset(SIGUSR2, count) == SIG_HOLD && handled == 1);
#pragma GCC diagnostic pop
  return "ok";
}
ANSWER(handle_in_old_ways, "signal-old-calls");

const char* handle_broken_pipes() {
  handle(SIGPIPE, note);
  EXPECT(kill(getpid(), SIGPIPE) == 0 && soon([] { return handled == 1; }));
  const pid_t child = fork();
  if (child == 0) _exit(kill(getppid(), SIGPIPE));
  EXPECT(soon([] { return handled == 2; }) && sender == child);
  std::array<int, 2> ends{};
  EXPECT(pipe(ends.data()) == 0 && close(ends[0]) == 0);
  EXPECT(write(ends[1], "x", 1) == -1 && handled == 3);
  return "ok";
}
ANSWER(handle_broken_pipes, "signal-pipe");

const char* handle_in_child() {
  handle(SIGUSR2, note);
  const pid_t child = fork();
  if (child == 0) _exit(kill(getpid(), SIGUSR2) == 0 && handled == 1 ? 7 : 1);
  int status = 0;
  EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 7);
  return "ok";
}
ANSWER(handle_in_child, "signal-in-child");

thread_local sigjmp_buf* recovery = nullptr;

void recover(int /*signal*/, siginfo_t* /*info*/, void* /*registers*/) {
  if (recovery == nullptr) _exit(9);
  siglongjmp(*recovery, 1);
}

/// As the runtimes of Go and Java do with a null pointer. The handler knows only its own faults.
const char* survive_a_fault() {
  static const bool was_default = [] {
    const bool is_default = handler_of(SIGSEGV) == SIG_DFL;
    handle(SIGSEGV, recover);
    return is_default;
  }();
  EXPECT(was_default);
  std::this_thread::sleep_for(20ms);
  sigjmp_buf place;
  recovery = &place;
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference)
  if (sigsetjmp(place, 1) == 0) *static_cast<volatile int*>(nullptr) = 1;
  recovery = nullptr;
  return "ok";
}
ANSWER(survive_a_fault, "signal-fault");

const char* handle_termination() {
  handle(SIGTERM, [](int, siginfo_t*, void*) { std::puts("not terminated"); });
  return "ok";
}
ANSWER(handle_termination, "signal-term-handled");

const char* ignore_termination() {
  EXPECT(std::signal(SIGTERM, SIG_IGN) == SIG_DFL);
  return "ok";
}
ANSWER(ignore_termination, "signal-term-ignored");

}  // namespace
