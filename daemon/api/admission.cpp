#include "daemon/api/admission.hpp"

#include <utility>

namespace bulkhead::api {
namespace {

/// Even at the limit, this many may wait, so that they can be told why they are refused.
constexpr std::size_t idle_at_the_limit = 16;

}  // namespace

Admission::Seat::Seat(Admission& admission, std::function<void()> close)
    : admission_(admission), close_(std::move(close)) {
  end_request();
  std::list<Seat*>& idle = admission_.idle_;
  while (idle.size() > idle_at_the_limit && idle.size() + admission_.busy_ > admission_.limit_) {
    Seat& oldest = *idle.front();
    oldest.leave();
    oldest.close_();
  }
}

bool Admission::Seat::begin_request() {
  if (admission_.busy_ >= admission_.limit_) return false;
  leave();
  is_busy_ = true;
  ++admission_.busy_;
  return true;
}

void Admission::Seat::end_request() {
  leave();
  idle_ = admission_.idle_.insert(admission_.idle_.end(), this);
}

void Admission::Seat::leave() {
  if (std::exchange(is_busy_, false)) --admission_.busy_;
  if (idle_) admission_.idle_.erase(*idle_);
  idle_.reset();
}

}  // namespace bulkhead::api
