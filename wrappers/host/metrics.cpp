#include "wrappers/host/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace bulkhead::host {

bool Metrics::is_name(std::string_view name) {
  return !name.empty() && name.size() <= 128 && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
  });
}

bh_metric& Metrics::open(std::uint32_t kind, std::string_view name) {
  constexpr std::size_t most_metrics = 1000;
  if (!is_name(name) || (kind != BH_COUNTER && kind != BH_GAUGE)) {
    throw std::runtime_error(fmt::format(
        "metric \"{}\" must be a counter or gauge, named with letters, digits, '.', '_' and '-'",
        name));
  }
  const std::lock_guard lock(mutex_);
  if (metrics_.size() == most_metrics && !metrics_.contains(std::string(name))) {
    throw std::runtime_error(fmt::format("a task can have at most {} metrics", most_metrics));
  }
  const auto [entry, added] = metrics_.try_emplace(std::string(name));
  if (added) entry->second.kind = kind;
  if (entry->second.kind != kind) {
    throw std::runtime_error(fmt::format("metric \"{}\" is both a counter and a gauge", name));
  }
  return entry->second;
}

void Metrics::add_to(MetricTotals& totals) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [name, metric] : metrics_) {
    totals.values[name] += metric.value;
    if (metric.kind == BH_GAUGE) totals.gauges.insert(name);
  }
}

}  // namespace bulkhead::host
