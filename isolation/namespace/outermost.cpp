#include "isolation/namespace/outermost.hpp"

namespace bulkhead::isolation {

// Inlined, it would hide the callers of its caller too.
[[gnu::noinline]] void call_as_outermost(const std::function<void()>& body) {
#if defined(__x86_64__)
  asm volatile(".cfi_undefined rip" ::: "memory");
#else
  asm volatile(".cfi_undefined x30" ::: "memory");
#endif
  body();
  // Keeps the call from becoming a jump, which would take this frame away.
  asm volatile("" ::: "memory");
}

}  // namespace bulkhead::isolation
