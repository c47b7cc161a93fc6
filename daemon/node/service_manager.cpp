#include "daemon/node/service_manager.hpp"

#include <systemd/sd-daemon.h>

namespace bulkhead::node {

ServiceManager::ServiceManager(supervisor::EventLoop& loop) {
  std::uint64_t microseconds = 0;
  if (sd_watchdog_enabled(0, &microseconds) <= 0) return;
  const auto period =
      std::chrono::ceil<std::chrono::milliseconds>(std::chrono::microseconds(microseconds) / 4);
  watchdog_ = loop.every(period, [] { sd_notify(0, "WATCHDOG=1"); });
}

void ServiceManager::ready(const std::string& status) {
  sd_notifyf(0, "READY=1\nSTATUS=%s", status.c_str());
}

void ServiceManager::reloading() { sd_notify(0, "RELOADING=1"); }
void ServiceManager::stopping() { sd_notify(0, "STOPPING=1\nSTATUS=draining"); }

}  // namespace bulkhead::node
