#pragma once

#include "daemon/supervisor/event_loop.hpp"
#include "isolation/posix/line_splitter.hpp"

namespace bulkhead::supervisor {

/// Reads a pipe or socket as it fills, and hands on each line without its end.
class LineSource {
 public:
  /// A line over `longest` is handed on in pieces. `take` must not destroy this.
  LineSource(EventLoop& loop, posix::Descriptor input, std::size_t longest,
             posix::LineSplitter::Take take)
      : input_(std::move(input)),
        lines_(longest, std::move(take)),
        watch_(loop.while_readable(input_.get(), [this] {
          if (!lines_.read(input_) && lines_.has_ended()) watch_.reset();
        })) {
    fcntl(input_.get(), F_SETFL, O_NONBLOCK);
  }
  LineSource(const LineSource&) = delete;
  LineSource& operator=(const LineSource&) = delete;

  [[nodiscard]] const posix::Descriptor& descriptor() const { return input_; }
  /// Hands on the whole lines that are waiting now.
  void catch_up() { lines_.catch_up(input_); }
  /// Also hands on an unfinished last line, and reads no more.
  void close() {
    lines_.finish(input_);
    watch_.reset();
  }

 private:
  posix::Descriptor input_;
  posix::LineSplitter lines_;
  EventLoop::Watch watch_;
};

}  // namespace bulkhead::supervisor
