#include "daemon/supervisor/line_source.hpp"

#include <unistd.h>

#include <array>

namespace bulkhead::supervisor {

LineSource::LineSource(EventLoop& loop, posix::Descriptor input, std::size_t longest, Take take)
    : input_(std::move(input)),
      longest_(longest),
      take_(std::move(take)),
      watch_(loop.while_readable(input_.get(), [this] { read(); })) {
  fcntl(input_.get(), F_SETFL, O_NONBLOCK);
}

bool LineSource::read() {
  std::array<char, 64 << 10> buffer;
  const ssize_t size = ::read(input_.get(), buffer.data(), buffer.size());
  if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) watch_.reset();
  if (size <= 0) return false;
  for (std::string_view rest(buffer.data(), size); !rest.empty();) {
    const std::size_t end = std::min({rest.find('\n'), rest.size(), longest_ - unfinished_.size()});
    unfinished_.append(rest.substr(0, end));
    rest.remove_prefix(end);
    if (rest.empty()) break;
    if (rest.front() == '\n') rest.remove_prefix(1);
    take_(std::exchange(unfinished_, {}));
  }
  return true;
}

void LineSource::catch_up() {
  // More than the kernel holds for a pipe or a socket, and yet bounded if the writer goes on.
  for (int reads = 0; reads < 32 && watch_ && read(); ++reads) {
  }
}

void LineSource::close() {
  catch_up();
  watch_.reset();
  if (!unfinished_.empty()) take_(std::exchange(unfinished_, {}));
}

}  // namespace bulkhead::supervisor
