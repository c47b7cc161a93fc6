// bulkhead-worker: hosts the topologies that its supervisor assigns, until the supervisor closes
// the connection.
#include <dlfcn.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <list>

#include "daemon/protocol/installation.hpp"
#include "daemon/protocol/wire.hpp"
#include "daemon/worker/faults.hpp"
#include "daemon/worker/hosted_topology.hpp"
#include "daemon/worker/symbolizer.hpp"
#include "daemon/worker/uplink.hpp"
#include "isolation/namespace/glibc.hpp"
#include "isolation/posix/line_splitter.hpp"

namespace bulkhead::worker {
namespace {

namespace order = protocol::order;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds report_period{200};
constexpr std::chrono::seconds heartbeat_period{1};
/// After so long without a tuple or an order, it reports only with its heartbeats.
constexpr std::chrono::seconds quiet_after{10};

void carry_out(HostedTopology& topology, const order::Finish& /*order*/) { topology.finish(); }

void carry_out(HostedTopology& topology, const order::Stop& order) {
  topology.stop(std::chrono::milliseconds(order.drain_ms));
}

void carry_out(HostedTopology& topology, const order::Activate& order) {
  topology.set_active(order.active);
}

void carry_out(HostedTopology& topology, const order::Trigger& order) {
  topology.trigger(order.pipeline, order.iteration);
}

void carry_out(HostedTopology& topology, const order::Tap& order) {
  topology.tap(order.component, order.count);
}

void carry_out(HostedTopology& topology, const order::SetLogLevel& order) {
  topology.set_log_level(order.least);
}

void carry_out(HostedTopology& topology, const order::RereadDeadLetters& /*order*/) {
  topology.dead_letters_changed();
}

void carry_out(HostedTopology& topology, const order::RereadBackfills& /*order*/) {
  topology.backfills_changed();
}

void carry_out(HostedTopology& topology, const order::Pin& order) {
  topology.pin_checkpoint(order);
}

class Worker {
 public:
  explicit Worker(bool isolated) : isolated_(isolated) {}

  /// Returns when the supervisor has hung up.
  void serve() {
    auto next_heartbeat = Clock::now();
    auto last_news = Clock::now();
    for (auto next_report = Clock::now();;) {
      const std::chrono::milliseconds period =
          Clock::now() - last_news < quiet_after ? report_period : heartbeat_period;
      pollfd request{control_.get(), POLLIN, 0};
      if (poll(&request, 1, static_cast<int>(period.count())) > 0) {
        orders_.read(control_);
        last_news = Clock::now();
      }
      if (orders_.has_ended()) return;
      if (Clock::now() < next_report) continue;
      next_report = Clock::now() + report_period / 2;
      topologies_.remove_if([](const HostedTopology& topology) { return topology.is_clean(); });
      for (HostedTopology& topology : topologies_) {
        if (topology.report()) last_news = Clock::now();
      }
      if (Clock::now() < next_heartbeat) continue;
      next_heartbeat = Clock::now() + heartbeat_period;
      send_event("", protocol::event::Heartbeat{});
    }
  }

  [[nodiscard]] bool is_idle() const {
    return std::ranges::all_of(topologies_, &HostedTopology::is_released);
  }

 private:
  void obey(protocol::Order order) {
    std::visit([&](auto& body) { obey(order.topology, std::move(body)); }, order.body);
  }

  void obey(const std::string& /*name*/, order::Start order) {
    topologies_.emplace_back(std::move(order.assignment), isolated_);
  }

  static void obey(const std::string& /*name*/, order::Symbolize order) {
    void* library = dlopen(protocol::installation().symbolizer.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* symbolize = library != nullptr ? dlsym(library, symbolize_symbol) : nullptr;
    // Without the library, the report still has each frame's file and offset.
    if (symbolize != nullptr) reinterpret_cast<Symbolize*>(symbolize)(order.frames);
    send_event("", protocol::event::Symbols{std::move(order.frames)});
  }

  void obey(const std::string& name, const auto& order) {
    for (HostedTopology& topology : topologies_) {
      if (topology.name() == name) carry_out(topology, order);
    }
  }

  bool isolated_;
  posix::Descriptor control_{protocol::control_descriptor};
  posix::LineSplitter orders_{
      SIZE_MAX, [this](std::string_view line) { obey(protocol::decode_order(line)); }};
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
