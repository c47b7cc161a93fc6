#include "daemon/engine/watermarks/combined_watermark.hpp"

namespace bulkhead::engine {

void CombinedWatermark::add(WatermarkInput& input) {
  input.has_woken = input.has_woken && input.last.time < reached_;
  if (!input.has_woken || input.last.has_backlog) {
    add(input.last);
    return;
  }
  catching_up_ = input.last;
  catching_up_->time = reached_;
}

void CombinedWatermark::add(const Watermark& watermark) {
  has_backlog_ = has_backlog_ || watermark.has_backlog;
  switch (watermark.status) {
    case Watermark::Status::waiting:
      if (!waiting_) waiting_ = watermark;
      break;
    case Watermark::Status::active:
      if (!active_ || watermark.time < active_->time) active_ = watermark;
      break;
    case Watermark::Status::idle:
      // The greatest, so that the result does not depend on which became idle first.
      if (!idle_ || watermark.time > idle_->time) idle_ = watermark;
      break;
    case Watermark::Status::finished:
      // The least, since a later run may read more of each.
      if (watermark.time != BH_NO_TIME && (!finished_ || watermark.time < finished_->time))
        finished_ = watermark;
  }
}

Watermark CombinedWatermark::result() const {
  for (const std::optional<Watermark>* kind : {&waiting_, &active_, &catching_up_, &idle_}) {
    if (!*kind) continue;
    Watermark found = **kind;
    found.has_backlog = has_backlog_;
    return found;
  }
  return finished_.value_or(Watermark{.status = Watermark::Status::finished});
}

}  // namespace bulkhead::engine
