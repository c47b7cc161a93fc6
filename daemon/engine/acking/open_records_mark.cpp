#include "daemon/engine/acking/open_records_mark.hpp"

namespace bulkhead::engine {

void OpenRecordsMark::set() {
  is_used_ = true;
  tracker_.list_open(roots_);
  newest_.reset();
}

bool OpenRecordsMark::is_passed(Instant now) {
  while (!roots_.empty() && tracker_.find(roots_.back()) == nullptr) roots_.pop_back();
  if (!roots_.empty()) return false;
  const auto& waiting = retries_.records();
  if (!newest_) newest_ = {waiting.empty() ? 0 : waiting.rbegin()->first, failures_};
  if (!waiting.empty() && waiting.begin()->first <= newest_->retry) return false;
  std::erase_if(failed_, [now](const auto& entry) { return entry.second.deadline <= now; });
  return std::ranges::none_of(failed_, [newest = newest_->failure](const auto& entry) {
    return entry.second.number <= newest;
  });
}

void OpenRecordsMark::note_failure(std::uint64_t id, Instant now) {
  if (!is_used_) return;
  const auto [entry, is_first] = failed_.try_emplace(id);
  if (is_first) entry->second.number = ++failures_;
  entry->second.deadline = now + patience_;
}

}  // namespace bulkhead::engine
