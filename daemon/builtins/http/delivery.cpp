#include "delivery.hpp"

namespace bulkhead::builtins::http {
namespace {

constexpr int denials_before_verdict = 3;
/// With no other batch to compare it to, a denied one is halved into up to so many parts.
constexpr std::size_t most_probing_parts = 8;
/// With the usual delays, these take about half a minute.
constexpr int most_conflicts = 12;

bool is_transient(long status) {
  return status == 0 || status == 408 || status == 425 || status == 429 || status >= 500;
}

}  // namespace

Delivery::Delivery(const SinkBatch& batch, const BodyFormat& format, RequestHistory& history)
    : format_(format), history_(history) {
  // A batch of an earlier version may have more rows than this format takes.
  const std::size_t count = format.has_one_row() ? 1 : batch.size();
  for (std::size_t first = 0; first < batch.size(); first += count)
    parts_.push_back({first, count, batch.is_recovered()});
}

void Delivery::attempt(SinkBatch& batch, Client& client) {
  Response response;
  std::string denial;
  for (std::size_t index = 0; index < parts_.size();) {
    Part& part = parts_[index];
    const Verdict verdict = send(part, batch, client, response);
    if (verdict == Verdict::wait) throw RetryLater(response.summary, response.retry_after);
    if (verdict == Verdict::denied) {
      denial = response.summary;
      ++index;
    } else if (verdict == Verdict::halve || (verdict == Verdict::refused && part.count > 1)) {
      halve(index);
    } else {
      for (std::size_t i = 0; verdict != Verdict::taken && i < part.count; ++i)
        refusals_[part.first + i] = "the server answered with " + response.summary;
      parts_.erase(parts_.begin() + static_cast<std::ptrdiff_t>(index));
    }
  }
  if (!parts_.empty()) throw RetryLater(denial, response.retry_after, /*others_first=*/true);
  for (const auto& [row, reason] : refusals_) batch.refuse(row, reason);
}

Delivery::Verdict Delivery::send(Part& part, const SinkBatch& batch, Client& client,
                                 Response& response) {
  const std::uint64_t success_before = history_.last_success();
  const std::uint64_t began = history_.now();
  response =
      client.send(format_.body(batch, part.first, part.count), batch.key(part.first, part.count));
  const long status = response.status;
  if (status >= 200 && status < 300) {
    history_.note_success(began);
    return Verdict::taken;
  }
  if (is_transient(status)) {
    part.may_have_arrived = part.may_have_arrived || response.was_sent || status >= 500;
    return Verdict::wait;
  }
  if (status == 409) return judge_conflict(part);
  if (status == 400 || status == 413 || status == 422) return Verdict::refused;
  return judge_denial(part, status, success_before);
}

/// A server that knows idempotency keys answers 409 while it still works on the first request.
Delivery::Verdict Delivery::judge_conflict(Part& part) const {
  if (!part.may_have_arrived) return Verdict::refused;
  return ++part.conflicts < most_conflicts ? Verdict::wait : Verdict::given_up;
}

Delivery::Verdict Delivery::judge_denial(Part& part, long status, std::uint64_t success_before) {
  if (part.denial_is_refusal) return Verdict::refused;
  if (part.first_denied == 0) part.first_denied = history_.now();
  if (++part.denials < denials_before_verdict) return Verdict::denied;
  if (success_before > part.first_denied) {
    part.denial_is_refusal = true;
    return Verdict::refused;
  }
  const bool may_be_about_record = status == 403 || status == 404;
  const bool probes = may_be_about_record && part.count > 1 && !part.may_have_arrived &&
                      parts_.size() < most_probing_parts;
  return probes ? Verdict::halve : Verdict::denied;
}

void Delivery::halve(std::size_t index) {
  Part& front = parts_[index];
  front.denials = 0;
  front.conflicts = 0;
  Part back = front;
  front.count /= 2;
  back.first += front.count;
  back.count -= front.count;
  parts_.insert(parts_.begin() + static_cast<std::ptrdiff_t>(index) + 1, back);
}

}  // namespace bulkhead::builtins::http
