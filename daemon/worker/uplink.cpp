#include "daemon/worker/uplink.hpp"

#include <unistd.h>

#include <mutex>

#include "config/log_level.hpp"
#include "daemon/protocol/wire.hpp"
#include "isolation/posix/descriptor.hpp"

namespace bulkhead::worker {

void send_event(std::string_view topology, protocol::Event::Body event) {
  static std::mutex mutex;
  static const posix::Descriptor socket(protocol::control_descriptor);
  const std::string line = encode(protocol::Event{std::string(topology), std::move(event)});
  const std::lock_guard lock(mutex);
  try {
    posix::write_all(socket, line, "to the supervisor");
  } catch (const std::system_error&) {
    _exit(1);  // No worker outlives its supervisor.
  }
}

void send_log(std::string_view topology, std::string_view component, std::uint32_t task,
              host::Level level, std::string_view text) {
  std::string kept(text.substr(0, protocol::longest_log_text));
  if (kept.size() < text.size()) kept += " [cut: " + std::to_string(text.size()) + " bytes in all]";
  send_event(topology, protocol::event::Log{config::level_names.at(rank_of(level)),
                                            std::string(component), task, std::move(kept)});
}

}  // namespace bulkhead::worker
