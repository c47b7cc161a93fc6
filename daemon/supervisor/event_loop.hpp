// A small wrapper around Asio's event loop, so that few files have to compile Asio.
#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <memory>

namespace boost::asio {
class io_context;
}

namespace bulkhead::supervisor {

/// All callbacks run on the thread that calls `run`.
class EventLoop {
 public:
  using Callback = std::function<void()>;
  /// Dropping it cancels the callback, even from inside that callback.
  using Watch = std::shared_ptr<void>;

  EventLoop();
  ~EventLoop();

  void run();
  void stop();
  boost::asio::io_context& context();

  void post(Callback callback);
  [[nodiscard]] Watch after(std::chrono::milliseconds delay, Callback callback);
  /// At each multiple of the period on the steady clock, so the first call may come sooner.
  [[nodiscard]] Watch every(std::chrono::milliseconds period, Callback callback);
  /// Calls back whenever the descriptor is ready. It must stay open until the watch is dropped.
  [[nodiscard]] Watch while_readable(int descriptor, Callback callback);
  [[nodiscard]] Watch while_writable(int descriptor, Callback callback);
  [[nodiscard]] Watch on_signals(std::initializer_list<int> signals, Callback callback);

  /// Runs `work` on another thread, and then `done` with what that threw, if anything.
  void offload(Callback work, std::function<void(std::exception_ptr)> done);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace bulkhead::supervisor
