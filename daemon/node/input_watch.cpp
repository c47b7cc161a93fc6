#include "daemon/node/input_watch.hpp"

namespace bulkhead::node {
namespace {

constexpr std::chrono::milliseconds shortest_look_period{250};
/// Looks take at most about a tenth of the time.
constexpr int rest_per_look_time = 10;

}  // namespace

bool reports_possible_losses(const supervisor::Status& status) {
  return std::ranges::any_of(status.components, [](const protocol::ComponentCounts& component) {
    const auto losses = component.metrics.find("possible_losses");
    return losses != component.metrics.end() && losses->second > 0;
  });
}

void InputWatch::look() {
  using Clock = std::chrono::steady_clock;
  struct Look {
    InputFiles inputs;  ///< a copy, since the watch may end meanwhile
    bool are_whole = false;
    Clock::duration time{};
  };
  const auto seen = std::make_shared<Look>(Look{inputs_});
  loop_.offload(
      [seen, masks = masks_] {
        const Clock::time_point start = Clock::now();
        seen->are_whole = seen->inputs.can_be_read_again(masks);
        seen->time = Clock::now() - start;
      },
      [this, seen, weak = weak_from_this()](const std::exception_ptr& /*thrown*/) {
        if (weak.expired()) return;
        if (!seen->are_whole || reports_possible_losses(status_)) {
          lost_();
          return;
        }
        inputs_ = std::move(seen->inputs);
        const auto rest =
            std::chrono::ceil<std::chrono::milliseconds>(rest_per_look_time * seen->time);
        next_look_ = loop_.after(std::max(rest, shortest_look_period), [this] { look(); });
      });
}

}  // namespace bulkhead::node
