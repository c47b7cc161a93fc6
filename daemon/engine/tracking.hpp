// How the engine knows when all that came of a tracked tuple is done.
//
// The tracked tuple is a root, with a 64-bit sum in its spout's table. Whenever part of its tree
// outlives the call that made it, by crossing to another thread or by being held, it gets a random
// id. That id goes into the sum twice by XOR: from the side that made it, and from the side that
// finishes it. So the sum is zero when nothing is left, in whatever order the reports arrive. Along
// an edge within a thread the callee just adds to its caller's link, and no id is made.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

namespace bulkhead::engine {

struct Root {
  std::uint64_t spout : 12;
  std::uint64_t slot : 24;
  std::uint64_t generation : 28;  ///< keeps a late report from a slot's next root

  bool operator==(const Root&) const = default;
  [[nodiscard]] std::uint64_t bits() const { return std::bit_cast<std::uint64_t>(*this); }
};

/// The root of what `tick`, `flush`, `finish` or a posted call emits without an anchor. No spout
/// can replay that, so its failure ends the run.
constexpr Root unreplayable{.spout = (1 << 12) - 1, .slot = 0, .generation = 0};

/// What one piece of work owes to a root's sum.
struct Link {
  Root root;
  std::uint64_t sum;
};

using Links = std::span<Link>;

}  // namespace bulkhead::engine
