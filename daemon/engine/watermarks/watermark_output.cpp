#include "daemon/engine/watermarks/watermark_output.hpp"

namespace bulkhead::engine {
namespace {

/// A watermark goes to every task of every bolt, so it is sent no more often than this.
constexpr Duration shortest_watermark_period = std::chrono::milliseconds(1);
constexpr Duration longest_look_at_open_work = std::chrono::milliseconds(25);
/// After this, `status` blames the open work and not a source.
constexpr Duration longest_usual_wait = std::chrono::seconds(1);

}  // namespace

Instant WatermarkOutput::update(const std::vector<Entry>& wanted, Instant now) {
  if (sent_.empty()) {
    for (const Entry& entry : wanted) sent_.push_back({entry.slot});
  }
  if (marked_.empty() && wanted != sent_ && now >= marked_at_ + shortest_watermark_period) {
    marked_ = wanted;
    marked_at_ = now;
    work_.mark();
    for (std::size_t i = 0; i < wanted.size() && wakes_ != nullptr; ++i) {
      if (wanted[i].watermark.counts() && !sent_[i].watermark.counts()) ++*wakes_;
    }
  }
  if (!marked_.empty() && work_.is_past_mark()) {
    send(marked_);
    marked_.clear();
  }
  is_settled_ = !marked_.empty() || wanted == sent_;
  if (marked_.empty()) return is_settled_ ? Instant::max() : marked_at_ + shortest_watermark_period;
  if (now - marked_at_ >= longest_usual_wait) send_excuse();
  // Nothing tells the task when another thread settles a held tuple.
  return now + std::clamp(now - marked_at_, shortest_watermark_period, longest_look_at_open_work);
}

void WatermarkOutput::send(const std::vector<Entry>& entries) {
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (std::exchange(sent_[i], entries[i]) == entries[i]) continue;
    sent_count_.add();
    emitter_.broadcast({ControlRecord::Kind::watermark, entries[i].slot, entries[i].watermark});
  }
}

void WatermarkOutput::send_excuse() {
  std::vector<Entry> excused = sent_;
  for (Entry& entry : excused) {
    if (entry.watermark.counts()) entry.watermark.holder = &work_.description;
  }
  send(excused);
}

}  // namespace bulkhead::engine
