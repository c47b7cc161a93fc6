#include "daemon/engine/time/clock.hpp"

namespace bulkhead::engine {
namespace {

class SystemClock final : public Clock {
 public:
  Instant now() override { return std::chrono::steady_clock::now(); }

  std::uint64_t wall_time() override {
    const auto time = std::chrono::system_clock::now().time_since_epoch();
    return std::chrono::duration_cast<std::chrono::milliseconds>(time).count();
  }

  void wait(Doorbell& bell, Instant deadline) override {
    if (bell.reset() || now() >= deadline) return;
    bell.block_until(deadline);
    bell.reset();
  }
};

}  // namespace

Clock& system_clock() {
  static SystemClock clock;
  return clock;
}

}  // namespace bulkhead::engine
