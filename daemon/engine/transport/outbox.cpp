#include "daemon/engine/transport/outbox.hpp"

#include <random>

namespace bulkhead::engine {
namespace {

std::uint64_t random_seed() {
  std::random_device random;
  return std::uint64_t{random()} << 32 | random();
}

}  // namespace

Outbox::Outbox(RunControl& control, Idler& idler, ReportSink reports, Serve serve_after)
    : ids_(random_seed()),
      control_(control),
      idler_(idler),
      report_sink_(std::move(reports)),
      serve_after_(std::move(serve_after)) {}

void Outbox::make_room(Channel& channel, std::size_t size, std::size_t vertex, bool only_that) {
  if (!channel.open_batch(size, only_that)) wait_for_room(channel, size, vertex, only_that);
  if (open_channels_.empty() || open_channels_.back() != &channel)
    open_channels_.push_back(&channel);
}

void Outbox::wait_for_room(Channel& channel, std::size_t size, std::size_t vertex, bool only_that) {
  const std::size_t outer = blocked_before_.exchange(vertex + 1);
  do {
    if (control_.is_halted()) throw std::runtime_error("the topology is stopping");
    const bool served = serve_after_(vertex);
    publish();
    if (!served) idler_.wait_until(Instant::max());
  } while (!channel.open_batch(size, only_that));
  blocked_before_ = outer;
  // The wait may have taken a ring that was meant for the executor's loop.
  idler_.bell().ring();
}

void Outbox::publish() {
  for (Channel* channel : open_channels_) channel->publish();
  open_channels_.clear();
  send_reports();
}

void Outbox::publish_early() {
  for (Channel* channel : open_channels_) {
    if (!channel->is_half_full()) channel->publish();
  }
  send_reports();
}

void Outbox::send_reports() {
  if (!reports_.empty()) report_sink_(reports_);
  reports_.clear();
}

}  // namespace bulkhead::engine
