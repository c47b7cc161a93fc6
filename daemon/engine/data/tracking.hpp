// How the engine detects that a tracked tuple is fully processed, with every tuple derived from it.
//
// The tracked tuple is a root, with a 64-bit sum in its spout's table. Whenever part of its tree
// outlives the call that made it, by crossing to another thread or by being held, it gets a random
// id. That id goes into the sum twice by XOR: from the side that made it, and from the side that
// finishes it. So the sum is zero when nothing is left, in whatever order the reports arrive. Along
// an edge within a thread the callee just adds to its caller's link, and no id is made.
//
// Under exactly-once a report also says whether its part of the tree had an effect, such as a
// change of state. A tree that fails without any effect can be tried again, with no rewind.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

namespace bulkhead::engine {

struct Root {
  static constexpr std::uint32_t no_spout = (1 << 12) - 1;
  static constexpr std::uint32_t slot_count = 1 << 24;
  static constexpr std::uint32_t generation_count = 1 << 27;

  std::uint64_t spout : 12;
  std::uint64_t slot : 24;
  std::uint64_t generation : 27;  ///< keeps a late report from a slot's next root
  std::uint64_t has_effect : 1;   ///< of the link that carries this copy; no part of the identity

  bool operator==(const Root& other) const {
    return std::bit_cast<std::uint64_t>(*this) == std::bit_cast<std::uint64_t>(other);
  }
  [[nodiscard]] std::uint64_t identity() const {
    return std::uint64_t{spout} << 51 | std::uint64_t{slot} << 27 | std::uint64_t{generation};
  }
  [[nodiscard]] bool is_replayable() const { return spout != no_spout; }
};

/// The root of what `tick`, `flush`, `finish` or a posted call emits without an anchor. No spout
/// can replay that, so its failure ends the run.
constexpr Root unreplayable{.spout = Root::no_spout};

/// What one piece of work owes to a root's sum.
struct Link {
  Root root;
  std::uint64_t sum;
};

using Links = std::span<Link>;

inline void mark_effect(Links links) {
  // As a whole word, since the next load of the root would have to wait for a narrower store.
  const auto effect = std::bit_cast<std::uint64_t>(Root{.has_effect = 1});
  for (Link& link : links)
    link.root = std::bit_cast<Root>(std::bit_cast<std::uint64_t>(link.root) | effect);
}

/// Random ids for the parts of trees. None is zero. It is for one thread.
class IdSource {
 public:
  explicit IdSource(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    state_ += 0x9e3779b97f4a7c15;
    const auto product =
        __extension__ static_cast<unsigned __int128>(state_) * (state_ ^ 0xd6e8feb86659fd93);
    return (static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64)) | 1;
  }

 private:
  std::uint64_t state_;
};

}  // namespace bulkhead::engine
