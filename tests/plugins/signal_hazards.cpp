// Signals, as a program would get them. Each bolt emits "ok", or throws.
#include <sys/signalfd.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cctype>
#include <csetjmp>
#include <csignal>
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
