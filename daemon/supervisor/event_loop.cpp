#include "daemon/supervisor/event_loop.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>

#include "isolation/posix/descriptor.hpp"

namespace bulkhead::supervisor {
namespace {

namespace asio = boost::asio;
using Stream = asio::posix::stream_descriptor;

constexpr std::size_t background_threads = 4;

template <class Source>
struct Watched {
  Source source;
  EventLoop::Callback callback;
};

/// Waits by `begin(source, handler)`, again and again for as long as someone holds the watch.
template <class Source, class Begin>
void keep_waiting(const std::shared_ptr<Watched<Source>>& watch, Begin begin) {
  begin(watch->source,
        [weak = std::weak_ptr(watch), begin](boost::system::error_code error, auto...) {
          const auto alive = weak.lock();
          if (!alive || error) return;
          alive->callback();
          if (alive.use_count() > 1) keep_waiting(alive, begin);
        });
}

EventLoop::Watch watch_descriptor(asio::io_context& context, int descriptor, Stream::wait_type kind,
                                  EventLoop::Callback callback) {
  // Asio closes what it is given, and takes each descriptor only once.
  const int copy =
      posix::checked(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "cannot watch a descriptor");
  auto watch =
      std::make_shared<Watched<Stream>>(Watched<Stream>{{context, copy}, std::move(callback)});
  keep_waiting(watch, [kind](Stream& stream, auto handler) { stream.async_wait(kind, handler); });
  return watch;
}

}  // namespace

struct EventLoop::Parts {
  asio::io_context context{1};
  std::unique_ptr<asio::thread_pool> background;
};

EventLoop::EventLoop() : parts_(std::make_unique<Parts>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() {
  const auto until_stopped = asio::make_work_guard(parts_->context);
  parts_->context.run();
  // Work in the background may be using what the caller destroys next.
  parts_->background.reset();
}

void EventLoop::stop() { parts_->context.stop(); }
asio::io_context& EventLoop::context() { return parts_->context; }
void EventLoop::post(Callback callback) { asio::post(parts_->context, std::move(callback)); }

EventLoop::Watch EventLoop::after(std::chrono::milliseconds delay, Callback callback) {
  auto timer = std::make_shared<asio::steady_timer>(parts_->context, delay);
  timer->async_wait([weak = std::weak_ptr(timer), callback = std::move(callback)](auto error) {
    if (!error && !weak.expired()) callback();
  });
  return timer;
}

EventLoop::Watch EventLoop::every(std::chrono::milliseconds period, Callback callback) {
  using Timer = Watched<asio::steady_timer>;
  auto watch =
      std::make_shared<Timer>(Timer{asio::steady_timer(parts_->context), std::move(callback)});
  keep_waiting(watch, [period](asio::steady_timer& timer, auto handler) {
    // At multiples of the period, so that the timers of all workers take one wake-up together.
    const auto now = asio::steady_timer::clock_type::now();
    timer.expires_at(now - now.time_since_epoch() % period + period);
    timer.async_wait(handler);
  });
  return watch;
}

EventLoop::Watch EventLoop::while_readable(int descriptor, Callback callback) {
  return watch_descriptor(parts_->context, descriptor, Stream::wait_read, std::move(callback));
}

EventLoop::Watch EventLoop::while_writable(int descriptor, Callback callback) {
  return watch_descriptor(parts_->context, descriptor, Stream::wait_write, std::move(callback));
}

EventLoop::Watch EventLoop::on_signals(std::initializer_list<int> signals, Callback callback) {
  using Signals = Watched<asio::signal_set>;
  const std::shared_ptr<Signals> watch(
      new Signals{asio::signal_set(parts_->context), std::move(callback)});
  for (const int signal : signals) {
    watch->source.add(signal);
    // Asio's handler would make every blocking call on any thread fail with EINTR.
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    action.sa_flags |= SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
  keep_waiting(watch, [](asio::signal_set& set, auto handler) { set.async_wait(handler); });
  return watch;
}

void EventLoop::offload(Callback work, std::function<void(std::exception_ptr)> done) {
  if (!parts_->background)
    parts_->background = std::make_unique<asio::thread_pool>(background_threads);
  asio::post(*parts_->background, [this, work = std::move(work), done = std::move(done)]() mutable {
    std::exception_ptr thrown;
    try {
      work();
    } catch (const std::exception&) {
      thrown = std::current_exception();
    }
    // What they hold may be the loop's alone to destroy.
    post([work = std::move(work), done = std::move(done), thrown] { done(thrown); });
  });
}

}  // namespace bulkhead::supervisor
