#include "daemon/engine/disk/disk_backend.hpp"

#include "daemon/engine/disk/disk_sorted_table.hpp"
#include "daemon/engine/disk/disk_table.hpp"
#include "daemon/engine/disk/disk_timer_table.hpp"
#include "daemon/engine/state/memory_backend.hpp"

namespace bulkhead::engine {

std::unique_ptr<StateTable> DiskBackend::create_table(const TableSpec& spec) {
  if (spec.scope == BH_TASK_STATE) return memory_backend().create_table(spec);
  return std::make_unique<DiskTable>(DiskTableSpec{spec, database_, budget_});
}

std::unique_ptr<SortedTable> DiskBackend::create_sorted_table(const TableSpec& spec) {
  return std::make_unique<DiskSortedTable>(DiskTableSpec{spec, database_, budget_});
}

std::unique_ptr<TimerTable> DiskBackend::create_timer_table(const TableSpec& spec) {
  return std::make_unique<DiskTimerTable>(DiskTableSpec{spec, database_, budget_});
}

}  // namespace bulkhead::engine
