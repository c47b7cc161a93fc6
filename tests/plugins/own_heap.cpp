// Replaces calloc and free, and so sees who frees the block that libc allocates for a mutex.
#include <pthread.h>

#include <atomic>
#include <thread>

#include "answer.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names for its own allocator
extern "C" void* __libc_calloc(std::size_t count, std::size_t size);
extern "C" void __libc_free(void* block);
// NOLINTEND(bugprone-reserved-identifier)

namespace {

/// The zeros before it make any other libc's free abort.
struct {
  alignas(16) std::array<char, 16> header;
  std::array<char, 1024> block;
} heap;
std::atomic<bool> is_detached = false;
std::atomic<bool> is_watching = false;
std::atomic<bool> is_freed = false;

const char* lock_with_ceiling() {
  pthread_mutexattr_t attributes;
  pthread_mutex_t mutex;
  pthread_mutexattr_init(&attributes);
  EXPECT(pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_PROTECT) == 0);
  EXPECT(pthread_mutex_init(&mutex, &attributes) == 0);
  std::thread([&] {
    // The worker's libc disposes of a thread that is detached by the time it ends.
    while (!is_detached) std::this_thread::yield();
    is_watching = true;
    if (pthread_mutex_lock(&mutex) == 0) pthread_mutex_unlock(&mutex);
  }).detach();
  is_detached = true;
  for (int i = 0; i < 3000 && !is_freed; ++i)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT(is_freed);
  return "ok";
}
ANSWER(lock_with_ceiling, "priority-ceiling");

}  // namespace

extern "C" [[gnu::visibility("default")]] void* calloc(std::size_t count,
                                                       std::size_t size) noexcept {
  return is_watching.exchange(false) ? heap.block.data() : __libc_calloc(count, size);
}

extern "C" [[gnu::visibility("default")]] void free(void* block) noexcept {
  if (block == heap.block.data()) {
    is_freed = true;
  } else {
    __libc_free(block);
  }
}
