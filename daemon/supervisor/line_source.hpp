#pragma once

#include "daemon/supervisor/event_loop.hpp"
#include "isolation/posix/descriptor.hpp"

namespace bulkhead::supervisor {

/// Reads a pipe or socket as it fills, and hands on each line without its end.
class LineSource {
 public:
  using Take = std::function<void(std::string_view)>;

  /// A line over `longest` is handed on in pieces. `take` must not destroy this.
  LineSource(EventLoop& loop, posix::Descriptor input, std::size_t longest, Take take);
  LineSource(const LineSource&) = delete;
  LineSource& operator=(const LineSource&) = delete;

  [[nodiscard]] const posix::Descriptor& descriptor() const { return input_; }
  /// Hands on the whole lines that are waiting now.
  void catch_up();
  /// Also hands on an unfinished last line, and reads no more.
  void close();

 private:
  bool read();

  posix::Descriptor input_;
  std::size_t longest_;
  Take take_;
  std::string unfinished_;
  EventLoop::Watch watch_;
};

}  // namespace bulkhead::supervisor
