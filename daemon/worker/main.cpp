// bulkhead-worker: hosts the topologies that its supervisor assigns, until that hangs up.
#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <list>

#include "daemon/protocol/installation.hpp"
#include "daemon/worker/faults.hpp"
#include "daemon/worker/hosted_topology.hpp"
#include "daemon/worker/symbolizer.hpp"
#include "daemon/worker/uplink.hpp"
#include "isolation/namespace/glibc.hpp"
#include "isolation/posix/line_splitter.hpp"

namespace bulkhead::worker {
namespace {

using nlohmann::json;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds report_period{200};

class Worker {
 public:
  explicit Worker(bool isolated) : isolated_(isolated) {}

  /// Returns when the supervisor has hung up.
  void serve() {
    for (auto next_report = Clock::now();;) {
      pollfd request{control_.get(), POLLIN, 0};
      if (poll(&request, 1, report_period.count()) > 0) orders_.read(control_);
      if (orders_.has_ended()) return;
      if (Clock::now() < next_report) continue;
      next_report = Clock::now() + report_period / 2;
      topologies_.remove_if([](const HostedTopology& topology) { return topology.is_clean(); });
      for (HostedTopology& topology : topologies_) topology.report();
    }
  }

  [[nodiscard]] bool is_idle() const {
    return std::ranges::all_of(topologies_, &HostedTopology::is_released);
  }

 private:
  void obey(const json& order) {
    const std::string op = order.at("op");
    if (op == "start") {
      topologies_.emplace_back(order.get<protocol::Assignment>(), isolated_);
    } else if (op == "symbolize") {
      std::vector<protocol::Frame> frames = order.at("frames");
      symbolize(frames);
      send_event("", "symbols", {{"frames", frames}});
    }
    for (HostedTopology& topology : topologies_) {
      if (topology.name() != order.value("topology", "")) continue;
      if (op == "finish") topology.finish();
      if (op == "activate") topology.set_active(order.at("active"));
      if (op == "trigger") topology.trigger(order.at("pipeline"));
      if (op == "tap") topology.tap(order.at("component"), order.at("count"));
      if (op == "dead-letters") topology.dead_letters_changed();
      if (op == "log-level") topology.set_log_level(order.at("least"));
      if (op == "stop") topology.stop(std::chrono::milliseconds(order.at("drain_ms")));
    }
  }

  bool isolated_;
  posix::Descriptor control_{protocol::control_descriptor};
  posix::LineSplitter orders_{SIZE_MAX, [this](std::string_view line) { obey(json::parse(line)); }};
  std::list<HostedTopology> topologies_;
};

[[noreturn]] void run(bool isolated) {
  struct stat control{};
  if (fstat(protocol::control_descriptor, &control) != 0 || !S_ISSOCK(control.st_mode)) {
    throw std::runtime_error("this program is started by `bulkhead serve` and `bulkhead run`");
  }
  const char* expected = std::getenv(protocol::release_variable);
  if (expected == nullptr || expected != protocol::release()) {
    throw std::runtime_error("this worker is of release " + std::string(protocol::release()) +
                             ", and its supervisor is not; install Bulkhead again");
  }
  // If the supervisor died before this, the socket is at its end already.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int i = protocol::control_descriptor; i <= protocol::data_output_descriptor; ++i) {
    fcntl(i, F_SETFD, FD_CLOEXEC);
  }
  isolation::prepare_process();
  install_fault_handlers();
  std::setvbuf(stdout, nullptr, _IOLBF, 0);

  // Never destroyed, since a plugin's threads may go on using it until the process is gone.
  static auto* const worker = new Worker(isolated);
  worker->serve();
  // Only plain libraries have their destructors still to run. Leak checkers report then, too.
  if (!isolated && worker->is_idle()) std::exit(0);
  _exit(0);
}

}  // namespace
}  // namespace bulkhead::worker

int main(int argc, char** argv) {
  try {
    bulkhead::worker::run(argc < 2 || std::string_view(argv[1]) != "--no-isolation");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bulkhead-worker: %s\n", error.what());
    _exit(1);
  }
}
