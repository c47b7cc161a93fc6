#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

namespace bulkhead::engine {

struct TaskId {
  std::size_t vertex;
  std::uint32_t index;

  auto operator<=>(const TaskId&) const = default;
};

}  // namespace bulkhead::engine
