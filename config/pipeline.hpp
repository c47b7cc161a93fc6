// The entries of `pipelines` and `tasks`.
#pragma once

#include "config/component.hpp"
#include "config/cron.hpp"

namespace bulkhead::config {

enum class Exec : std::uint8_t { by_class, fork, join, command };

struct Task : Component {
  Exec exec = Exec::by_class;
  std::vector<Word> next;
  std::uint32_t retries = 0;
  std::chrono::milliseconds retry_delay = std::chrono::seconds(1);
  std::chrono::milliseconds timeout{};  ///< zero for none
  bool critical = true;
};

struct Pipeline : Component {
  Word init;
  std::chrono::milliseconds interval{};  ///< zero for none
  std::optional<Cron> cron;
  std::uint32_t lookback = 0;
  std::uint32_t threads = 4;
  std::uint32_t history = 100;
};

Task read_task(const Node& node, Diagnostics& faults);
Pipeline read_pipeline(const Node& node, Diagnostics& faults);

}  // namespace bulkhead::config
