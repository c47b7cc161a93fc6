// Buffers what the tasks of one executor have sent to other threads, until it is flushed: partly
// filled batches of tuples, and ack reports.
//
// Tasks share threads, so two executors can each wait on the other's full channel although the
// graph has no cycle. A blocked emit therefore serves the executor's bolts that come later in graph
// order. None of those is on the stack, since calls only ever lead forward. And of all blocked
// executors, the one that is furthest along waits for a bolt that every other is willing to serve.
// This is why no input is ever blocked to align a control record.
#pragma once

#include <functional>

#include "daemon/engine/control/run_control.hpp"
#include "daemon/engine/time/idler.hpp"
#include "daemon/engine/transport/channel.hpp"

namespace bulkhead::engine {

/// It is for the executor's thread, apart from `is_blocked`.
class Outbox {
 public:
  using ReportSink = std::function<void(std::span<const Link>)>;
  /// Executes waiting tuples of the bolts after that vertex. False if there were none.
  using Serve = std::function<bool(std::size_t vertex)>;

  /// A task publishes within its turn once it has opened or reported that many roots. Otherwise a
  /// spout and its bolts would pass all that may be pending back and forth, and take turns to wait.
  static constexpr std::size_t most_roots_unpublished = 256;

  Outbox(RunControl& control, Idler& idler, ReportSink reports, Serve serve_after);

  IdSource& ids() { return ids_; }
  std::uint64_t new_id() { return ids_.next(); }

  /// Makes room for a frame of a task at `vertex`, and waits if need be. Throws if the run halts.
  [[gnu::noinline]] void make_room(Channel& channel, std::size_t size, std::size_t vertex,
                                   bool only_that = false);
  /// Whether the tasks at that vertex are waiting for room, in their own emit or in a later one.
  [[nodiscard]] bool is_blocked(std::size_t vertex) const { return vertex < blocked_before_; }

  /// Queues a report for a spout. True if that is a new one, and no part of the last.
  bool report(const Link& link) {
    if (!reports_.empty() && reports_.back().root == link.root) {
      reports_.back().sum ^= link.sum;
      return false;
    }
    if (link.root.is_replayable()) reports_.push_back(link);
    return link.root.is_replayable();
  }
  [[nodiscard]] std::size_t queued_reports() const { return reports_.size(); }

  /// Hands over all open batches and queued reports.
  void publish();
  /// For the middle of a turn. It leaves out the batches whose consumers have enough to do, since
  /// small batches would fill a channel with little.
  void publish_early();

 private:
  void send_reports();
  void wait_for_room(Channel& channel, std::size_t size, std::size_t vertex, bool only_that);

  IdSource ids_;
  std::vector<Link> reports_;
  std::vector<Channel*> open_channels_;
  RunControl& control_;
  Idler& idler_;
  ReportSink report_sink_;
  Serve serve_after_;
  std::atomic<std::size_t> blocked_before_{0};
};

}  // namespace bulkhead::engine
