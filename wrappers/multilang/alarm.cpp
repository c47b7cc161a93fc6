#include "wrappers/multilang/alarm.hpp"

#include <sys/epoll.h>

namespace bulkhead::multilang {

Alarm::Alarm(host::StreamServices& services, std::function<void()> attend)
    : services_(services),
      attend_(std::move(attend)),
      events_(posix::checked(epoll_create1(EPOLL_CLOEXEC), "cannot watch a child")),
      thread_([this](const std::stop_token& stop) { run(stop); }) {
  watch(interrupt_.first.get());
}

Alarm::~Alarm() {
  thread_.request_stop();
  interrupt_.second = {};
}

void Alarm::watch(int descriptor) const {
  epoll_event event{EPOLLIN};
  epoll_ctl(events_.get(), EPOLL_CTL_ADD, descriptor, &event);
}

void Alarm::run(const std::stop_token& stop) {
  const auto call = [this](bool cancelled) {
    if (!cancelled) attend_();
    const std::lock_guard lock(mutex_);
    posted_ = false;
    attended_.notify_one();
  };
  while (!stop.stop_requested()) {
    epoll_event event{};
    epoll_wait(events_.get(), &event, 1, 250);
    std::unique_lock lock(mutex_);
    posted_ = true;
    if (!services_.post(call)) return;
    attended_.wait(lock, stop, [this] { return !posted_; });
  }
}

}  // namespace bulkhead::multilang
