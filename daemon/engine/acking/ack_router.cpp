#include "daemon/engine/acking/ack_router.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace bulkhead::engine {

std::uint32_t AckRouter::add_spout(Doorbell& bell) {
  if (mailboxes_.size() == Root::no_spout) {
    throw std::runtime_error(
        fmt::format("a topology can have at most {} spout tasks", mailboxes_.size()));
  }
  mailboxes_.emplace_back(bell);
  return mailboxes_.size() - 1;
}

void AckRouter::report(std::span<const Link> links) {
  while (!links.empty()) {
    const Root root = links.front().root;
    const auto end = std::ranges::find_if(
        links, [&](const Link& link) { return link.root.spout != root.spout; });
    if (root.is_replayable()) {
      Mailbox& box = mailboxes_[root.spout];
      std::unique_lock lock(box.mutex);
      box.mail.reports.insert(box.mail.reports.end(), links.begin(), end);
      lock.unlock();
      box.bell.ring();
    }
    links = {end, links.end()};
  }
}

void AckRouter::fail(const Link& link, const Failure& failure) {
  if (!link.root.is_replayable()) return;
  Mailbox& box = mailboxes_[link.root.spout];
  std::unique_lock lock(box.mutex);
  auto& failures = box.mail.failures;
  if (!failures.empty() && failures.back().link.root == link.root) {
    failures.back().link.sum ^= link.sum;
    return;
  }
  failures.push_back({link, failure});
  lock.unlock();
  box.bell.ring();
}

void AckRouter::reset_timeouts(std::span<const Link> links) {
  for (const Link& link : links) {
    if (!link.root.is_replayable()) continue;
    Mailbox& box = mailboxes_[link.root.spout];
    const std::lock_guard lock(box.mutex);
    auto& resets = box.mail.resets;
    if (resets.empty() || resets.back() != link.root) resets.push_back(link.root);
  }
}

void AckRouter::collect(std::uint32_t spout, AckMail& mail) {
  mail.reports.clear();
  mail.failures.clear();
  mail.resets.clear();
  Mailbox& box = mailboxes_[spout];
  const std::lock_guard lock(box.mutex);
  std::swap(mail, box.mail);
}

}  // namespace bulkhead::engine
