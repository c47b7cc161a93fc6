#include "isolation/namespace/signals.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstring>
#include <span>

namespace bulkhead::isolation {
namespace {

using Action = struct sigaction;
using SignalSet = std::uint64_t;

constexpr SignalSet bit(int signal) { return SignalSet{1} << (signal - 1); }

SignalSet bits_of(const sigset_t& set) {
  SignalSet bits = 0;
  std::memcpy(&bits, &set, sizeof bits);
  return bits;
}

sigset_t set_of(SignalSet bits) {
  sigset_t set{};
  std::memcpy(&set, &bits, sizeof bits);
  return set;
}

constexpr SignalSet of_failed_writes = bit(SIGPIPE) | bit(SIGXFSZ);
/// They concern what the thread has just done.
constexpr SignalSet synchronous = [] {
  SignalSet all = of_failed_writes;
  for (const int signal : crash_signals) all |= bit(signal);
  return all;
}();
constexpr SignalSet ignored_by_default = bit(SIGCHLD) | bit(SIGCONT) | bit(SIGURG) | bit(SIGWINCH);
/// These cannot be caught, or their default action cannot be imitated.
constexpr SignalSet never_deferred =
    synchronous | bit(SIGKILL) | bit(SIGSTOP) | bit(SIGTSTP) | bit(SIGTTIN) | bit(SIGTTOU);
/// A thread that blocks more signals at once is keeping all of them away. It waits only for those
/// that it passes to sigwait or its kin.
constexpr int most_awaited = 31;
/// The `si_code` of a signal that was passed on. `si_errno` then has the namespace and the real
/// code.
constexpr int forwarded_code = -100;
/// The `si_code` of a `stack_signal` that tells a thread to review what it has deferred.
constexpr int review_code = -101;

bool is_function(const Action& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

struct Handler {
  Action action;
  pid_t installer;
  bool installer_blocks;  ///< also true once that thread has ended
};

struct Handlers {
  const Runtime* runtime;
  bool is_retired;
  std::array<Handler, NSIG> of;
};

/// Guarded by `TableLock`.
struct {
  std::array<Handlers, most_runtimes> namespaces;
  SignalSet taken_over;
  std::array<Action, NSIG> workers;  ///< the actions from before they were taken over
  std::array<int, NSIG> awaiting_threads;
  std::array<pid_t, 4096> deferring_threads;  ///< some may have ended
  std::size_t deferring_count;
  bool has_deferred;
} table;

constinit thread_local SignalSet installed_here = 0;
constinit thread_local SignalSet awaited_here = 0;
constinit thread_local SignalSet announced_here = 0;  ///< awaited whenever they are blocked
constinit thread_local std::atomic<SignalSet> deferred_here = 0;
constinit thread_local bool is_listed_as_deferring = false;

/// The signals that came while a thread could not defer them, because it was starting a child.
struct HeldSignals {
  std::array<siginfo_t, 16> all;
  std::size_t count;
};
constinit thread_local std::atomic<HeldSignals*> held_here = nullptr;

/// A spin lock that signal handlers can take, since its holder gets no signal.
class TableLock {
 public:
  TableLock() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &mask_);
    while (is_held_.test_and_set(std::memory_order_acquire)) sched_yield();
  }
  TableLock(const TableLock&) = delete;
  TableLock& operator=(const TableLock&) = delete;
  ~TableLock() {
    is_held_.clear(std::memory_order_release);
    pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
  }

  [[nodiscard]] SignalSet mask_before() const { return bits_of(mask_); }

 private:
  static inline std::atomic_flag is_held_;
  sigset_t mask_{};
};

std::span<Handlers> known_namespaces() {
  return {table.namespaces.begin(),
          std::ranges::find(table.namespaces, nullptr, &Handlers::runtime)};
}

Handlers* handlers_of(const Runtime* runtime) {
  auto* const found = std::ranges::find(table.namespaces, runtime, &Handlers::runtime);
  return found != table.namespaces.end() ? found : nullptr;
}

Handlers* running_namespace() {
  const Context* context = this_thread.caller().context();
  const Runtime* owner = thread_runtimes.owner;
  for (Handlers& handlers : known_namespaces()) {
    const Context& own = handlers.runtime->own_threads;
    const bool is_called = context != nullptr && !handlers.is_retired &&
                           own.topology == context->topology &&
                           own.linker_namespace == context->linker_namespace;
    if (owner != nullptr ? handlers.runtime == owner : is_called) return &handlers;
  }
  return nullptr;
}

void dispatch(int signal, siginfo_t* info, void* registers);

/// Gives the kernel an action that suits all namespaces.
void update_kernel(int signal) {
  if ((table.taken_over & bit(signal)) == 0) sigaction(signal, nullptr, &table.workers[signal]);
  table.taken_over |= bit(signal);
  int all_have = SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT;
  int any_has = 0;
  bool is_handled = false;
  bool is_ignored = false;
  for (const Handlers& handlers : known_namespaces()) {
    const Action& action = handlers.of[signal].action;
    is_ignored = is_ignored || (action.sa_handler == SIG_IGN && !handlers.is_retired);
    if (!is_function(action)) continue;
    is_handled = true;
    all_have &= action.sa_flags;
    any_has |= action.sa_flags;
  }
  Action action = table.workers[signal];
  const bool asks_for_reviews = signal == stack_signal && table.has_deferred;
  if (is_handled || asks_for_reviews || (table.awaiting_threads[signal] > 0 && !is_ignored)) {
    action.sa_sigaction = dispatch;
    action.sa_flags = SA_SIGINFO | (is_handled ? all_have | (any_has & SA_ONSTACK) : SA_RESTART);
    if (asks_for_reviews) action.sa_flags |= SA_ONSTACK;
    sigfillset(&action.sa_mask);
  } else if (is_ignored && std::ranges::count(crash_signals, signal) == 0) {
    action.sa_handler = SIG_IGN;
  }
  sigaction(signal, &action, nullptr);
}

/// It goes to the whole process. Only under its own id may a thread repeat the sender's details.
void send_again(siginfo_t& info) { syscall(SYS_rt_sigqueueinfo, gettid(), info.si_signo, &info); }

/// Takes what nobody waits for any more out of the calling thread's `mask`. For the rest, it will
/// be asked again. It needs the lock.
void review_deferred(sigset_t& mask) {
  for (int signal = 1; signal < NSIG; ++signal) {
    if ((deferred_here & bit(signal)) == 0 || table.awaiting_threads[signal] > 0) continue;
    deferred_here &= ~bit(signal);
    sigdelset(&mask, signal);
  }
  if (deferred_here == 0 || is_listed_as_deferring ||
      table.deferring_count == table.deferring_threads.size())
    return;
  is_listed_as_deferring = true;
  table.deferring_threads[table.deferring_count++] = gettid();
  if (!std::exchange(table.has_deferred, true)) update_kernel(stack_signal);
}

/// Only a thread itself can change its mask. It needs the lock.
void ask_for_reviews() {
  siginfo_t request{};
  request.si_code = review_code;
  for (const pid_t thread :
       std::span(table.deferring_threads).first(std::exchange(table.deferring_count, 0))) {
    syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, stack_signal, &request);
  }
}

/// What is to happen to one signal. It is decided under the lock, and carried out after it.
class Delivery {
 public:
  Delivery(int signal, siginfo_t& info, ucontext_t& interrupted)
      : signal_(signal), info_(info), interrupted_(interrupted) {
    const TableLock lock;
    if (info.si_code == review_code) {
      is_listed_as_deferring = false;
      review_deferred(interrupted.uc_sigmask);
    } else if (info.si_code == forwarded_code) {
      info.si_code = static_cast<std::int16_t>(info.si_errno);
      add_call(table.namespaces[(std::exchange(info.si_errno, 0) >> 16) % most_runtimes]);
    } else if (!choose_for_thread() && !defer() && !choose_for_process()) {
      fall_back();
    }
  }

  /// A handler may never return, so nothing here needs cleaning up.
  void carry_out() const {
    for (const auto& [runtime, handler, mask] : std::span(calls_).first(call_count_)) {
      if (runtime != nullptr) {
        const sigset_t set = set_of(mask);
        pthread_sigmask(SIG_SETMASK, &set, nullptr);
        runtime->enter_handler();
      }
      handler(signal_, &info_, &interrupted_);
    }
  }

 private:
  struct Call {
    const Runtime* runtime;  ///< null for the worker's handler
    void (*handler)(int, siginfo_t*, void*);
    SignalSet mask;
  };

  bool add_call(Handlers& handlers) {
    Action& action = handlers.of[signal_].action;
    if (!is_function(action)) return false;
    const SignalSet own = (action.sa_flags & SA_NODEFER) != 0 ? 0 : bit(signal_);
    calls_[call_count_++] = {handlers.runtime, action.sa_sigaction,
                             bits_of(interrupted_.uc_sigmask) | bits_of(action.sa_mask) | own};
    if ((static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) != 0) {
      action.sa_handler = SIG_DFL;
      update_kernel(signal_);
    }
    return true;
  }

  /// False if the signal is not for this thread in particular, or nobody here has a handler.
  bool choose_for_thread() {
    const bool was_sent =
        info_.si_code == SI_QUEUE || (info_.si_code == SI_USER && info_.si_pid != getpid());
    if (was_sent && (of_failed_writes & bit(signal_)) != 0) return false;
    const bool is_synchronous = (synchronous & bit(signal_)) != 0;
    if (!is_synchronous && info_.si_code != SI_TKILL) return false;
    Handlers* running = running_namespace();
    if (running != nullptr && add_call(*running)) return true;
    if (is_synchronous || signal_ == stack_signal) {
      fall_back();
      return true;
    }
    return std::ranges::any_of(known_namespaces(), [&](Handlers& handlers) {
      return !handlers.is_retired && thread_runtimes.is_attached(*handlers.runtime) &&
             add_call(handlers);
    });
  }

  /// Leaves the signal to a thread that waits for it.
  bool defer() {
    if (table.awaiting_threads[signal_] == 0 || info_.si_code == SI_TKILL ||
        thread_runtimes.owner != nullptr || ((installed_here | awaited_here) & bit(signal_)) != 0)
      return false;
    if (HeldSignals* held = held_here; held != nullptr && held->count < held->all.size()) {
      held->all[held->count++] = info_;
      return true;
    }
    sigaddset(&interrupted_.uc_sigmask, signal_);
    deferred_here |= bit(signal_);
    review_deferred(interrupted_.uc_sigmask);
    send_again(info_);
    return true;
  }

  bool choose_for_process() {
    bool is_taken = false;
    for (Handlers& handlers : known_namespaces()) {
      const Action& action = handlers.of[signal_].action;
      if (handlers.is_retired) {
        // A timer or a thread that a topology has left running must not end the others.
        const bool is_from_outside =
            (info_.si_code == SI_USER || info_.si_code == SI_QUEUE) && info_.si_pid != getpid();
        is_taken = is_taken || (!is_from_outside && action.sa_handler != SIG_DFL);
      } else if (action.sa_handler != SIG_DFL) {
        is_taken = true;
        if (is_function(action) && !forward(handlers)) add_call(handlers);
      }
    }
    return is_taken;
  }

  [[nodiscard]] bool forward(const Handlers& handlers) const {
    const Handler& handler = handlers.of[signal_];
    if (thread_runtimes.is_attached(*handlers.runtime) || handler.installer == gettid() ||
        handler.installer_blocks)
      return false;
    siginfo_t passed_on = info_;
    passed_on.si_code = forwarded_code;
    passed_on.si_errno = static_cast<int>(&handlers - table.namespaces.data()) << 16 |
                         static_cast<std::uint16_t>(info_.si_code);
    return syscall(SYS_rt_tgsigqueueinfo, getpid(), handler.installer, signal_, &passed_on) == 0;
  }

  /// Does what would have happened without any namespace.
  void fall_back() {
    const Action& workers = table.workers[signal_];
    if (is_function(workers)) {
      calls_[call_count_++] = {nullptr, workers.sa_sigaction, 0};
    } else if (workers.sa_handler == SIG_DFL && (ignored_by_default & bit(signal_)) == 0) {
      // It is delivered when the dispatcher returns.
      sigaction(signal_, &workers, nullptr);
      raise(signal_);
    }
  }

  int signal_;
  siginfo_t& info_;
  ucontext_t& interrupted_;
  std::array<Call, most_runtimes> calls_{};
  std::size_t call_count_ = 0;
};

void dispatch(int signal, siginfo_t* info, void* registers) {
  const int saved = errno;
  Delivery(signal, *info, *static_cast<ucontext_t*>(registers)).carry_out();
  errno = saved;
}

int change_action(bh_link* link, int signal, const Action* action, Action* previous) {
  const bool is_fixed = signal == SIGKILL || signal == SIGSTOP;
  if (sigaction(signal, nullptr, previous) != 0 || (action != nullptr && is_fixed)) return EINVAL;
  const TableLock lock;
  const auto* runtime = static_cast<const Runtime*>(link);
  Handlers* handlers = handlers_of(runtime);
  if (handlers == nullptr) handlers = handlers_of(nullptr);
  handlers->runtime = runtime;
  *previous = handlers->of[signal].action;
  if (action == nullptr) return 0;
  handlers->of[signal] = {*action, gettid(), (lock.mask_before() & bit(signal)) != 0};
  installed_here = is_function(*action) ? installed_here | bit(signal) : installed_here;
  update_kernel(signal);
  return 0;
}

void drop_pending(int signal) {
  const sigset_t one = set_of(bit(signal));
  const timespec at_once{};
  // Not sigtimedwait, which is a cancellation point.
  while (syscall(SYS_rt_sigtimedwait, &one, nullptr, &at_once, sizeof(SignalSet)) == signal) {
  }
}

void note_thread_mask(SignalSet blocked, SignalSet awaited) {
  if (installed_here == 0 && awaited == awaited_here) return;
  const TableLock lock;
  const pid_t thread = gettid();
  const SignalSet changed = std::exchange(awaited_here, awaited) ^ awaited;
  for (int signal = 1; signal < NSIG; ++signal) {
    if ((changed & bit(signal)) != 0) {
      table.awaiting_threads[signal] += (awaited & bit(signal)) != 0 ? 1 : -1;
      if (table.awaiting_threads[signal] == 0) {
        // A thread of the worker's ends with its topology, whose signals must not hit the others.
        const bool is_ending = (blocked & bit(signal)) != 0 && thread_runtimes.owner == nullptr;
        if (is_ending) drop_pending(signal);
        ask_for_reviews();
      }
      update_kernel(signal);
    }
    if ((installed_here & bit(signal)) == 0) continue;
    for (Handlers& handlers : known_namespaces()) {
      Handler& handler = handlers.of[signal];
      if (handler.installer == thread) handler.installer_blocks = (blocked & bit(signal)) != 0;
    }
  }
}

void mask_changed(const sigset_t* mask, const sigset_t* requested) {
  const SignalSet named = requested != nullptr ? bits_of(*requested) : 0;
  deferred_here &= ~named;
  const SignalSet awaited =
      awaited_here | announced_here | (std::popcount(named) <= most_awaited ? named : 0);
  note_thread_mask(bits_of(*mask), awaited & bits_of(*mask) & ~never_deferred);
}

void awaits(const sigset_t* mask, const sigset_t* awaited) {
  announced_here |= bits_of(*awaited);
  mask_changed(mask, nullptr);
}

void unblock_deferred() {
  const sigset_t deferred = set_of(deferred_here.exchange(0));
  pthread_sigmask(SIG_UNBLOCK, &deferred, nullptr);
}

void without_deferred_signals(void (*call)(void*), void* data) {
  HeldSignals held{};
  held_here = &held;
  unblock_deferred();
  call(data);
  held_here = nullptr;
  for (siginfo_t& info : std::span(held.all).first(held.count)) send_again(info);
}

}  // namespace

void serve_signals(Runtime& runtime) {
  static constexpr auto report_signals = [] {
    std::array<int, crash_signals.size() + 2> all{stack_signal};
    std::ranges::copy(crash_signals, all.begin() + 1);
    return all;
  }();
  runtime.report_signals = report_signals.data();
  runtime.change_action = change_action;
  runtime.mask_changed = mask_changed;
  runtime.awaits = awaits;
  runtime.deferred_signals = deferred_signals;
  runtime.without_deferred_signals = without_deferred_signals;
}

std::uint64_t deferred_signals() { return deferred_here; }

void inherit_deferred_signals(std::uint64_t signals, sigset_t& mask) {
  if (signals == 0) return;
  const TableLock lock;
  deferred_here = signals;
  review_deferred(mask);
}

void retire_signal_handlers(const Runtime& runtime) {
  const TableLock lock;
  Handlers* handlers = handlers_of(&runtime);
  if (handlers == nullptr) return;
  handlers->is_retired = true;
  for (int signal = 1; signal < NSIG; ++signal) {
    if (handlers->of[signal].action.sa_handler != SIG_DFL) update_kernel(signal);
  }
}

void forget_signals_of_thread() {
  if (!in_forked_child) note_thread_mask(~SignalSet{0}, 0);
}

void give_signals_to(const Runtime& runtime) {
  const Handlers* handlers = handlers_of(&runtime);
  for (int signal = 1; signal < NSIG; ++signal) {
    if ((table.taken_over & bit(signal)) == 0) continue;
    const bool is_set = handlers != nullptr && handlers->of[signal].action.sa_handler != SIG_DFL;
    sigaction(signal, is_set ? &handlers->of[signal].action : &table.workers[signal], nullptr);
  }
  table.taken_over = 0;
  unblock_deferred();
}

}  // namespace bulkhead::isolation
