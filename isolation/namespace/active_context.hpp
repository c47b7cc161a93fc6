// Records whether a thread is running the server's code or a plugin's. Both share threads, so every
// call into a plugin and every call back switches the active context. Logs, crash reports and the
// watch for stuck calls read it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace bulkhead::isolation {

struct Context {
  std::string_view topology;
  std::string_view linker_namespace;
  std::string_view component;
  std::uint32_t task_index = 0;
  std::string_view call;
  const void* task = nullptr;            ///< set while the thread may act as that task
  const Context* new_threads = nullptr;  ///< what a thread that is started from here runs as
};

/// A context, and whether its code runs or has called back into the server. It is one word, so that
/// a switch stays one store.
class Caller {
 public:
  constexpr Caller() = default;
  explicit Caller(const Context* running) : word_(reinterpret_cast<std::uintptr_t>(running)) {}

  /// For keeping it in an atomic, out of which a class would be copied through memory.
  static Caller from_word(std::uintptr_t word) {
    Caller caller;
    caller.word_ = word;
    return caller;
  }
  [[nodiscard]] std::uintptr_t word() const { return word_; }

  [[nodiscard]] Caller in_host_call() const {
    Caller calling = *this;
    calling.word_ |= host_call_bit;
    return calling;
  }
  /// Null if no user code is on the stack.
  [[nodiscard]] const Context* context() const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the word is a pointer with a spare bit
    return reinterpret_cast<const Context*>(word_ & ~host_call_bit);
  }
  /// Null in server code.
  [[nodiscard]] const Context* running() const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): without that bit the word is a pointer
    return (word_ & host_call_bit) != 0 ? nullptr : reinterpret_cast<const Context*>(word_);
  }

 private:
  static constexpr std::uintptr_t host_call_bit = 1;

  std::uintptr_t word_ = 0;
};

/// Only its own thread writes it. Other threads and signal handlers may read it.
struct ThreadContext {
  std::atomic<std::uintptr_t> caller_word{0};
  std::atomic<std::uint64_t> switches{0};
  /// Counts the tuples within the batch that the thread is in, if any. It outlives the thread.
  std::atomic<const std::uint64_t*> batch_sequence{nullptr};
  const void** emit_permit = nullptr;  ///< lets the plugin that runs emit without the host
  const Context* home = nullptr;       ///< whom the thread's server code works for

  [[nodiscard]] Caller caller() const {
    return Caller::from_word(caller_word.load(std::memory_order_relaxed));
  }
  void set_caller(Caller caller) { caller_word.store(caller.word(), std::memory_order_relaxed); }
  /// Null in server code.
  [[nodiscard]] const Context* active() const { return caller().running(); }
  /// It stands still while a call is stuck.
  [[nodiscard]] std::uint64_t progress() const {
    const std::uint64_t* sequence = batch_sequence;
    return switches + (sequence != nullptr ? __atomic_load_n(sequence, __ATOMIC_RELAXED) : 0);
  }
};

inline constinit thread_local ThreadContext this_thread;

inline const Context* active_context() { return this_thread.active(); }

/// Makes a context active, or the server's if it is null, and restores the previous one.
class ContextScope {
 public:
  explicit ContextScope(const Context* context) {
    this_thread.set_caller(Caller(context));
    const auto count = this_thread.switches.load(std::memory_order_relaxed);
    this_thread.switches.store(count + 1, std::memory_order_relaxed);
  }
  /// A call back is no progress of the call that makes it, so this one is not counted.
  explicit ContextScope(std::nullptr_t) { this_thread.set_caller(previous_.in_host_call()); }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() { this_thread.set_caller(previous_); }

  [[nodiscard]] const Context* previous() const { return previous_.running(); }

 private:
  Caller previous_ = this_thread.caller();
};

/// Set in the child of a plugin's fork. The host's locks may be held there, so it serves no calls.
inline constinit std::atomic<bool> in_forked_child{false};

}  // namespace bulkhead::isolation
